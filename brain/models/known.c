#include "brain/models/known.h"

#include "brain/models/card.h"
#include "brain/models/source.h"
#include "brain/providers/provider.h"
#include "brain/providers/wire.h"
#include "common/settings/money.h"

/* Where a reply may fill the whole window. A request that asks for that much is refused, or held against the balance.
 */
#define OPEN_REPLY 32000

static json_t *look_up(struct db *db, struct cache_shelf shelf, const struct endpoint *endpoint, const char *name)
{
	OWNED(arena) struct arena arena = {0};

	if (!shelf.source || (!shelf.id && !shelf.api))
		return NULL;

	json_t *card = cache_card(db, shelf, name);

	if (!card && str_starts(name, "models/"))
		card = cache_card(db, shelf, name + strlen("models/"));
	if (!card && source_is_router(endpoint) && strchr(name, ':')) {
		card = cache_card(db, shelf, arena_copy(&arena, name, strcspn(name, ":")));
		json_object_del(card, "prices");
	}
	return card;
}

/* That server may have been started with another model since, and it is worse to withhold an image than to be refused
 * one. */
static json_t *only_model(struct db *db, struct cache_shelf shelf)
{
	json_t *card = shelf.source ? cache_card(db, shelf, CARD_ANY_NAME) : NULL;

	json_object_del(card, "images");
	return card;
}

static json_t *stated_prices(const char *name, const struct settings *settings)
{
	OWNED(arena) struct arena arena = {0};
	struct stated_price stated = {0}, each;
	json_t *rates[countof(stated.amounts)] = {0};

	FOR_EACH (item, settings->prices)
		if (money_stated_price(*item, &each, &arena, IGNORED) && str_eq(each.model, name))
			stated = each;
	if (!stated.n)
		return NULL;
	for (size_t i = 0; i < stated.n; i++)
		rates[i] = json_real((double)stated.amounts[i] / MONEY_DOLLAR);
	return WIRE("{so so so* so*}", "input", rates[0], "output", rates[1], "cache_read", rates[2], "cache_write",
	            rates[3]);
}

/* Paid services run the same servers as people do at home, but not over plain HTTP. */
static bool costs_nothing(const json_t *card, const struct endpoint *endpoint)
{
	if (str_eq(endpoint->provider, "mock"))
		return true;
	return json_is_true(wire_at(card, "own")) && !wire_at(card, "remote") && !endpoint->service &&
	       (str_starts(endpoint->base_url, "http:") || (endpoint->local && !endpoint->proxy));
}

static void take(json_t *card, json_t *part, const char *source)
{
	if (!part)
		return;
	card_merge(card, part);
	json_array_append_new(wire_at(card, "sources"), json_string(source));
	json_decref(part);
}

json_t *known_card(struct db *db, const struct endpoint *endpoint, const char *name, const struct settings *settings)
{
	OWNED(arena) struct arena arena = {0};
	struct cache_shelf listing = {source_of(endpoint, &arena), ""};
	json_t *card = WIRE("{so s[]}", "id", json_of_text(name), "sources"), *stated = stated_prices(name, settings);

	take(card, look_up(db, listing, endpoint, name) ?: only_model(db, listing), "listing");
	take(card, look_up(db, source_in_catalogue(endpoint, settings), endpoint, name), "catalogue");
	if (stated) {
		json_object_set_new(card, "prices", stated);
		json_array_insert_new(wire_at(card, "sources"), 0, json_string("settings"));
	} else if (!wire_at(card, "prices") && costs_nothing(card, endpoint)) {
		json_object_set_new(card, "prices", WIRE("{sf sf}", "input", 0.0, "output", 0.0));
	}
	return card;
}

bool known_is_listed(const json_t *card)
{
	return wire_is(card, "sources.0", "listing") || wire_is(card, "sources.1", "listing");
}

static int64_t least(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

/* A ceiling is only what the model could take. On the user's own machine, a window that large takes memory. */
static int64_t window_of(const json_t *card, const struct endpoint *endpoint)
{
	int64_t window = wire_count(card, "window"), ceiling = wire_count(card, "ceiling");
	bool is_allocated = str_eq(endpoint->provider, "ollama") && !endpoint->service;

	if (window && !is_allocated)
		return window;
	ceiling = ceiling ?: window;
	return endpoint->service ? ceiling : least(ceiling, provider_named(endpoint->provider)->usual_window);
}

/* A request may fill the window less the room for the reply, which is at most a quarter of it unless that is set. So an
 * input limit is kept by naming a window that is only that room larger. */
struct model_facts known_facts(const json_t *card, const struct endpoint *endpoint, const struct settings *settings)
{
	int64_t window = window_of(card, endpoint), reply = wire_count(card, "reply");
	int64_t input = wire_count(card, "input_limit");

	if (window &&
	    (reply ? reply >= wire_count(card, "window") && wire_at(card, "window") : source_is_router(endpoint)))
		reply = OPEN_REPLY;
	if (window && input)
		window = least(window, input + (settings->reply_tokens > 0 ? least(settings->reply_tokens, input)
		                                                           : least(reply, input / 3)));
	return (struct model_facts){window, reply, json_is_false(wire_at(card, "images")),
	                            json_is_false(wire_at(card, "reasoning"))};
}
