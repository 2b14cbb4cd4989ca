#include "brain/models/card.h"

#include <math.h>

#include "brain/providers/wire.h"
#include "common/settings/money.h"
#include "common/text.h"

#define MIN_TOKENS 256
#define MAX_TOKENS 100000000
#define MAX_PRICE 10000.0 /* beyond it, the unit was misread */
#define MAX_DOLLARS 1e9
#define MAX_ITEMS 16 /* aliases, or tiers */
#define DATE_SUFFIX "-20250101"

enum reading {
	AS_TOKENS,
	AS_BOOLEAN,
	AS_PRESENT, /* true if it is there */
	AS_WORD,    /* whether it is one of the words, or is a list that holds one */
};

/* Where each source puts which fact. The first row that has a value wins. A row with `beside` counts only in an entry
 * that has that too, since the same name means another thing elsewhere. */
/* clang-format off */
static const struct place {
	const char *fact, *path;
	enum reading reading;
	const char *words, *beside;
} places[] = {
	/* The catalogue */
	{"window", "limit.context"},
	{"input_limit", "limit.input"},
	{"reply", "limit.output"},
	{"tools", "tool_call", AS_BOOLEAN},
	{"reasoning", "reasoning", AS_BOOLEAN},
	{"images", "modalities.input", AS_WORD, "image"},
	{"chat", "modalities.output", AS_WORD, "text"},
	/* Anthropic */
	{"window", "max_input_tokens"},
	{"reply", "max_tokens", .beside = "max_input_tokens"},
	{"images", "capabilities.image_input.supported", AS_BOOLEAN},
	{"reasoning", "capabilities.thinking.supported", AS_BOOLEAN},
	/* Gemini */
	{"window", "inputTokenLimit"},
	{"reply", "outputTokenLimit"},
	{"reasoning", "thinking", AS_BOOLEAN},
	{"chat", "supportedGenerationMethods", AS_WORD, "generateContent"},
	/* OpenRouter; the second row is also Together's */
	{"window", "top_provider.context_length"},
	{"window", "context_length"},
	{"reply", "top_provider.max_completion_tokens"},
	{"tools", "supported_parameters", AS_WORD, "tools"},
	{"reasoning", "supported_parameters", AS_WORD, "reasoning"},
	{"images", "architecture.input_modalities", AS_WORD, "image"},
	{"chat", "architecture.output_modalities", AS_WORD, "text"},
	/* Together */
	{"chat", "type", AS_WORD, "chat", "pricing.hourly"},
	/* Groq; the first row is also Vercel's */
	{"window", "context_window"},
	{"reply", "max_completion_tokens"},
	/* Vercel's AI Gateway */
	{"reply", "max_tokens", .beside = "context_window"},
	{"chat", "type", AS_WORD, "language", "tags"},
	/* Mistral; the last row is also LM Studio's */
	{"window", "max_context_length", .beside = "capabilities.completion_chat"},
	{"chat", "capabilities.completion_chat", AS_BOOLEAN},
	{"tools", "capabilities.function_calling", AS_BOOLEAN},
	{"reasoning", "capabilities.reasoning", AS_BOOLEAN},
	{"images", "capabilities.vision", AS_BOOLEAN},
	/* xAI */
	{"images", "input_modalities", AS_WORD, "image"},
	/* LM Studio */
	{"window", "loaded_instances.0.config.context_length"},
	{"ceiling", "max_context_length", .beside = "loaded_instances"},
	{"chat", "type", AS_WORD, "llm", "loaded_instances"},
	{"tools", "capabilities.trained_for_tool_use", AS_BOOLEAN},
	{"reasoning", "capabilities.reasoning.allowed_options", AS_PRESENT},
	{"own", "loaded_instances", AS_PRESENT},
	/* vLLM */
	{"window", "max_model_len"},
	/* llama.cpp's /v1/models and /props */
	{"window", "meta.n_ctx"},
	{"window", "default_generation_settings.n_ctx"},
	{"ceiling", "meta.n_ctx_train"},
	{"images", "modalities.vision", AS_BOOLEAN},
	{"own", "owned_by", AS_WORD, "llamacpp vllm"},
	/* Ollama's /api/tags and /api/show, whose window is in trained_window() */
	{"own", "digest", AS_PRESENT},
	{"remote", "remote_host", AS_PRESENT},
	{"chat", "capabilities", AS_WORD, "completion", "model_info"},
	{"tools", "capabilities", AS_WORD, "tools", "model_info"},
	{"images", "capabilities", AS_WORD, "vision", "model_info"},
	{"reasoning", "capabilities", AS_WORD, "thinking", "model_info"},
};

static const char *const rates[] = {"input", "output", "cache_read", "cache_write"};

static const struct tariff {
	const char *object, *rates[countof(rates)];
	double factor;  /* to dollars for a million tokens */
	bool in_text;   /* the numbers are strings */
	const char *beside;
	const char *tiers, *above;
	bool zero_is_unknown;
} tariffs[] = {
	/* The catalogue */
	{"cost", {"input", "output", "cache_read", "cache_write"}, 1, .tiers = "tiers", .above = "tier.size"},
	/* OpenRouter */
	{"pricing", {"prompt", "completion", "input_cache_read", "input_cache_write"}, 1e6, true,
	 .tiers = "overrides", .above = "min_prompt_tokens"},
	/* Vercel's AI Gateway */
	{"pricing", {"input", "output", "input_cache_read", "input_cache_write"}, 1e6, true, "context_window"},
	/* Together, which lists a model that is rented by the hour at zero */
	{"pricing", {"input", "output", "cached_input"}, 1, false, "pricing.hourly", .zero_is_unknown = true},
	/* xAI */
	{"", {"prompt_text_token_price", "completion_text_token_price", "cached_prompt_text_token_price"}, 1e-4},
};
/* clang-format on */

static bool is_among(const json_t *json, const char *words)
{
	OWNED(arena) struct arena arena = {0};
	struct strs wanted = strs_split(words, " ", &arena);

	EACH_ITEM (item, json)
		if (strs_has(wanted, json_string_value(item)))
			return true;
	return strs_has(wanted, json_string_value(json));
}

static json_t *tokens_of(const json_t *value)
{
	int64_t count = wire_count(value, "");

	return count >= MIN_TOKENS && count <= MAX_TOKENS ? json_integer(count) : NULL;
}

static json_t *value_at(const json_t *entry, const struct place *place)
{
	const json_t *value = wire_at(entry, place->path);

	if (!value || (place->beside && !wire_at(entry, place->beside)))
		return NULL;
	switch (place->reading) {
	case AS_TOKENS:
		return tokens_of(value);
	case AS_BOOLEAN:
		return json_is_boolean(value) ? json_boolean(json_is_true(value)) : NULL;
	case AS_PRESENT:
		return json_true();
	default:
		return json_is_string(value) || json_array_size(value) ? json_boolean(is_among(value, place->words))
		                                                       : NULL;
	}
}

/* Its name depends on the model, and holds a dot. */
static json_t *trained_window(const json_t *entry)
{
	const json_t *info = wire_at(entry, "model_info");
	const char *architecture = json_text_at(info, "general.architecture");
	OWNED(mem) char *name = xformat("%s.context_length", architecture ?: "");

	return tokens_of(json_object_get(info, name));
}

/* Negative if there is none. */
static double rate_at(const json_t *object, const char *path, const struct tariff *tariff)
{
	const json_t *value = path ? wire_at(object, path) : NULL;
	double rate = json_is_number(value) && !tariff->in_text ? json_number_value(value) : -1;

	if (json_is_string(value) && tariff->in_text) {
		char *end;

		rate = strtod(json_string_value(value), &end);
		rate = *end || end == json_string_value(value) ? -1 : rate;
	}
	rate *= tariff->factor;
	return rate >= 0 && rate <= MAX_PRICE ? round(rate * 1e9) / 1e9 : -1;
}

static json_t *rates_of(const json_t *object, const struct tariff *tariff)
{
	json_t *prices = json_object();

	for (size_t i = 0; i < countof(rates); i++) {
		double rate = rate_at(object, tariff->rates[i], tariff);

		if (rate > 0 || (rate == 0 && !tariff->zero_is_unknown))
			json_object_set_new(prices, rates[i], json_real(rate));
	}
	return prices;
}

static void add_tier(json_t *tiers, const json_t *object, int64_t above, const struct tariff *tariff)
{
	OWNED(json) json_t *tier = rates_of(object, tariff);

	if (!above || !json_object_size(tier) || json_array_size(tiers) == MAX_ITEMS)
		return;
	json_object_set_new(tier, "above", json_integer(above));
	json_array_append(tiers, tier);
}

static json_t *prices_of(const json_t *entry, const struct tariff *tariff)
{
	const json_t *object = wire_at(entry, tariff->object);

	if (!object || (tariff->beside && !wire_at(entry, tariff->beside)))
		return NULL;

	OWNED(json) json_t *prices = rates_of(object, tariff);
	OWNED(json) json_t *tiers = json_array();

	if (!wire_at(prices, "input") || !wire_at(prices, "output"))
		return NULL;
	EACH_ITEM (tier, tariff->tiers ? wire_at(object, tariff->tiers) : NULL)
		add_tier(tiers, tier, wire_count(tier, tariff->above), tariff);
	if (!json_array_size(tiers)) /* the catalogue's older spelling, whose threshold is not always exact */
		add_tier(tiers, wire_at(object, "context_over_200k"), 200000, tariff);
	if (json_array_size(tiers))
		json_object_set(prices, "tiers", tiers);
	return json_incref(prices);
}

static void add_missing(json_t *card, const char *fact, json_t *value)
{
	if (value && !json_object_get(card, fact))
		json_object_set(card, fact, value);
	json_decref(value);
}

void card_add(json_t *card, const json_t *entry)
{
	for (const struct place *place = places; place < places + countof(places); place++)
		add_missing(card, place->fact, value_at(entry, place));
	add_missing(card, "ceiling", trained_window(entry));
	for (const struct tariff *tariff = tariffs; tariff < tariffs + countof(tariffs); tariff++)
		add_missing(card, "prices", prices_of(entry, tariff));
}

/* It is shown on a terminal, and goes into a setting. */
static bool is_name(struct bytes name)
{
	OWNED(buf) struct buf visible = {0};

	text_visible_line(&visible, name);
	return name.n > 0 && name.n <= CARD_MAX_NAME_BYTES && bytes_eq(name, buf_bytes(&visible));
}

/* The length of a name without Ollama's default tag, or without Anthropic's date. */
static size_t short_length(struct bytes name)
{
	const char *tag = strrchr(name.at, ':'), *date = strrchr(name.at, '-');

	if (str_eq(tag, ":latest"))
		return (size_t)(tag - name.at);
	if (date && strlen(date) == strlen(DATE_SUFFIX) && !date[1 + strspn(date + 1, "0123456789")])
		return (size_t)(date - name.at);
	return name.n;
}

static void add_aliases(json_t *card, const json_t *entry, struct bytes name)
{
	OWNED(json) json_t *aliases = json_array();

	if (short_length(name) < name.n)
		json_array_append_new(aliases, json_stringn(name.at, short_length(name)));
	EACH_ITEM (alias, wire_at(entry, "aliases"))
		if (is_name(wire_bytes(alias, "")) && json_array_size(aliases) < MAX_ITEMS)
			json_array_append(aliases, alias);
	if (json_array_size(aliases))
		json_object_set(card, "aliases", aliases);
}

json_t *card_of(const json_t *entry)
{
	struct bytes name = wire_bytes(wire_at(entry, "id") ?: wire_at(entry, "key") ?: wire_at(entry, "name"), "");
	size_t prefix = str_starts(name.at, "models/") && !wire_at(entry, "meta") ? strlen("models/") : 0;

	name = (struct bytes){name.at + prefix, name.n - prefix};
	if (!is_name(name))
		return NULL;

	json_t *card = WIRE("{so}", "id", json_of_bytes(name));

	add_aliases(card, entry, name);
	card_add(card, entry);
	return card;
}

json_t *cards_of_listing(const json_t *document)
{
	const json_t *entries =
	        json_is_array(document) ? document : wire_at(document, "data") ?: wire_at(document, "models");

	if (!json_is_array(entries))
		return NULL;

	json_t *cards = json_array();

	EACH_ITEM (entry, entries)
		json_array_append_new(cards, card_of(entry));
	if (json_array_size(cards) == 1 && wire_is(entries, "0.owned_by", "llamacpp"))
		json_object_set_new(json_array_get(cards, 0), "aliases", WIRE("[s]", CARD_ANY_NAME));
	return cards;
}

static double rate_of(const json_t *prices, const char *name)
{
	return json_number_value(json_object_get(prices, name));
}

/* Prices are taken whole, unless both agree on the plain ones: the catalogue may then know the tiers, or the cache's.
 */
void card_merge(json_t *card, json_t *lesser)
{
	json_t *own = json_object_get(card, "prices"), *other = json_object_get(lesser, "prices");

	if (own && other && rate_of(own, "input") == rate_of(other, "input") &&
	    rate_of(own, "output") == rate_of(other, "output"))
		json_object_update_missing(own, other);
	json_object_update_missing(card, lesser);
}

/* A tier's prices apply to the whole request. */
static const json_t *tier_for(const json_t *prices, int64_t input)
{
	const json_t *best = NULL;

	EACH_ITEM (tier, wire_at(prices, "tiers"))
		if (input > wire_count(tier, "above") && wire_count(tier, "above") > wire_count(best, "above"))
			best = tier;
	return best;
}

static double charge(const json_t *prices, const json_t *tier, const char *name, int64_t tokens)
{
	const json_t *rate = wire_at(tier, name) ?: wire_at(prices, name);

	return (double)tokens * json_number_value(rate ?: wire_at(tier, "input") ?: wire_at(prices, "input"));
}

int64_t card_millionths(double dollars)
{
	return dollars > 0 ? llround(fmax(1, fmin(dollars, MAX_DOLLARS) * MONEY_DOLLAR)) : 0;
}

int64_t card_cost(const json_t *prices, struct card_tokens tokens)
{
	const json_t *tier = tier_for(prices, tokens.input);
	int64_t fresh = tokens.input - tokens.cache_read - tokens.cache_write;

	return card_millionths((charge(prices, tier, "input", fresh > 0 ? fresh : 0) +
	                        charge(prices, tier, "cache_read", tokens.cache_read) +
	                        charge(prices, tier, "cache_write", tokens.cache_write) +
	                        charge(prices, tier, "output", tokens.output)) /
	                       1e6);
}

bool card_is_free(const json_t *prices)
{
	return prices && card_cost(prices, (struct card_tokens){MAX_TOKENS, 1, 1, 1}) == 0;
}
