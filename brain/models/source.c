#include "brain/models/source.h"

#include "brain/models/card.h"
#include "brain/models/heap.h"
#include "brain/providers/wire.h"
#include "common/text.h"

#define MAX_DOCUMENT_BYTES (16 * MIB)
#define MAX_MODELS_SHOWN 200

/* The first row that fits. */
static const struct listing {
	const char *service, *provider, *path;
} listings[] = {
        {"xai", "openai", "/language-models"},
        {NULL, "openai", "/models"},
        {NULL, "openai-responses", "/models"},
        {NULL, "anthropic", "/v1/models?limit=1000"},
        {NULL, "gemini", "/v1beta/models?pageSize=1000"},
        {NULL, "ollama", "/api/tags"},
};

/* Servers that say more in another document, known by a member of their listing. Failing to get it is no failure. */
static const struct sequel {
	const char *member, *value; /* with no value, any will do */
	const char *path;
	enum { SEQUEL_OF_ONLY, SEQUEL_OF_EACH, SEQUEL_INSTEAD } kind;
} sequels[] = {
        {"data.0.owned_by", "llamacpp", "/../props", SEQUEL_OF_ONLY},
        {"data.0.owned_by", "organization_owner", "/../api/v1/models", SEQUEL_INSTEAD}, /* LM Studio */
        {"models.0.digest", NULL, "/api/show", SEQUEL_OF_EACH},                         /* Ollama */
};

struct source_fetch {
	struct source_means means;
	size_t endpoint;
	void (*done)(void *arg, const struct err *failure);
	void *arg;

	struct model_get *get;
	json_t *cards;
	const struct sequel *sequel;
	size_t next; /* the card that it is asked for */
};

/* The clouds list their models at other addresses, if at all, and only a request to the model asks for a command's key.
 */
static const char *path_of(const struct endpoint *endpoint)
{
	if (endpoint->cloud || endpoint->key_command)
		return NULL;
	for (const struct listing *row = listings; row < listings + countof(listings); row++)
		if ((!row->service || str_eq(row->service, endpoint->service)) &&
		    str_eq(row->provider, endpoint->provider))
			return row->path;
	return NULL;
}

const char *source_of(const struct endpoint *endpoint, struct arena *arena)
{
	if (!endpoint->provider)
		return endpoint->base_url;
	return path_of(endpoint) ? arena_format(arena, "%s %s", endpoint->provider, endpoint->base_url) : NULL;
}

/* Its entries for local servers give the windows that models could have, and not those that they are run with. */
struct cache_shelf source_in_catalogue(const struct endpoint *endpoint, const struct settings *settings)
{
	bool by_address = !endpoint->service && endpoint->base_url && str_starts(endpoint->base_url, "https:");

	if (!settings->catalogue_url)
		return (struct cache_shelf){0};
	return (struct cache_shelf){settings->catalogue_url, endpoint->service, by_address ? endpoint->base_url : NULL};
}

bool source_is_router(const struct endpoint *endpoint)
{
	return str_eq(endpoint->service, "openrouter");
}

static json_t *service_of(const char *id, const json_t *provider)
{
	struct bytes api = wire_bytes(provider, "api");
	json_t *cards = json_array();

	EACH_MEMBER (name, entry, wire_at(provider, "models"))
		json_array_append_new(cards, card_of(entry));
	api.n -= api.n && api.at[api.n - 1] == '/';
	return WIRE("{so so* so}", "id", json_of_text(id), "api",
	            api.n && api.n <= CARD_MAX_NAME_BYTES ? json_of_bytes(api) : NULL, "cards", cards);
}

json_t *source_read_catalogue(const json_t *document)
{
	OWNED(json) json_t *services = json_array();

	EACH_MEMBER (id, provider, document)
		if (json_is_object(wire_at(provider, "models")) && *id && strlen(id) <= CARD_MAX_NAME_BYTES)
			json_array_append_new(services, service_of(id, provider));
	return json_array_size(services) ? json_incref(services) : NULL;
}

static const struct endpoint *endpoint_of(const struct source_fetch *fetch)
{
	return &fetch->means.think->endpoints.at[fetch->endpoint];
}

static void get(struct source_fetch *fetch, const char *path, const json_t *body,
                void (*done)(void *arg, struct bytes body, const struct err *err))
{
	model_get_free(fetch->get);
	fetch->get = model_get(fetch->means.pool, fetch->means.think,
	                       &(struct model_get_spec){fetch->endpoint, path, body, MAX_DOCUMENT_BYTES, done, fetch});
}

/* Takes `services`, which is NULL if the request failed or the document could not be understood. */
static void conclude(struct source_fetch *fetch, json_t *services, const struct err *failure)
{
	OWNED(arena) struct arena arena = {0};
	const struct endpoint *endpoint = endpoint_of(fetch);
	const char *source = source_of(endpoint, &arena);
	struct err err = failure ? *failure : (struct err){0};
	bool saved = services && cache_save(*fetch->means.db, source, services, &err);

	if (!services && !failure)
		err_set(&err, ERR_INVALID, "%s: what it sent is no list of models", endpoint->base_url);
	if (!saved)
		cache_note_failure(*fetch->means.db, source, &err);
	json_decref(services);
	fetch->done(fetch->arg, saved ? NULL : &err);
}

static void on_catalogue(void *arg, struct bytes body, const struct err *failure)
{
	json_t *document = failure ? NULL : json_parse_sent(body);
	json_t *services = source_read_catalogue(document);

	json_decref(document);
	conclude(arg, services, failure);
}

static void on_sequel(void *arg, struct bytes body, const struct err *failure);

static void go_on(struct source_fetch *fetch)
{
	const struct sequel *sequel = fetch->sequel;
	const json_t *card = json_array_get(fetch->cards, fetch->next);
	bool of_each = sequel && sequel->kind == SEQUEL_OF_EACH;

	if (!sequel || !card || fetch->next == (of_each ? MAX_MODELS_SHOWN : 1)) {
		conclude(fetch, WIRE("[{ss sO}]", "id", "", "cards", fetch->cards), NULL);
		return;
	}

	OWNED(json) json_t *body = of_each ? WIRE("{sO}", "model", wire_at(card, "id")) : NULL;

	get(fetch, sequel->path, body, on_sequel);
}

static void on_sequel(void *arg, struct bytes body, const struct err *failure)
{
	struct source_fetch *fetch = arg;
	OWNED(json) json_t *document = failure ? NULL : json_parse_sent(body);
	json_t *cards = fetch->sequel->kind == SEQUEL_INSTEAD ? cards_of_listing(document) : NULL;

	if (cards) {
		json_decref(fetch->cards);
		fetch->cards = cards;
	} else if (document) {
		card_add(json_array_get(fetch->cards, fetch->next), document);
	}
	fetch->next++;
	go_on(fetch);
}

static const struct sequel *sequel_of(const json_t *document, const json_t *cards)
{
	for (const struct sequel *row = sequels; row < sequels + countof(sequels); row++)
		if (row->value ? wire_is(document, row->member, row->value) : wire_at(document, row->member) != NULL)
			return row->kind != SEQUEL_OF_ONLY || json_array_size(cards) == 1 ? row : NULL;
	return NULL;
}

static void on_listing(void *arg, struct bytes body, const struct err *failure)
{
	struct source_fetch *fetch = arg;
	json_t *document = failure ? NULL : json_parse_sent(body);

	fetch->cards = cards_of_listing(document);
	fetch->sequel = sequel_of(document, fetch->cards);
	json_decref(document);
	if (fetch->cards)
		go_on(fetch);
	else
		conclude(fetch, NULL, failure);
}

struct source_fetch *source_fetch(struct source_means means, size_t endpoint,
                                  void (*done)(void *arg, const struct err *failure), void *arg)
{
	struct source_fetch *fetch = xalloc(sizeof(*fetch));

	*fetch = (struct source_fetch){means, endpoint, done, arg};
	if (endpoint_of(fetch)->provider)
		get(fetch, path_of(endpoint_of(fetch)), NULL, on_listing);
	else
		get(fetch, "", NULL, on_catalogue);
	return fetch;
}

void source_fetch_free(struct source_fetch *fetch)
{
	if (!fetch)
		return;
	model_get_free(fetch->get);
	json_decref(fetch->cards);
	free(fetch);
	heap_shrink();
}
