#include "brain/models/survey.h"

#include "brain/models/known.h"
#include "brain/providers/wire.h"

#define OWN_SERVER_KEPT_MS (60LL * 1000) /* its models come and go */
#define JUST_FAILED_MS (10LL * 60 * 1000)
#define QUICK_MS 3000
#define MAX_LISTED 5000 /* the answer must fit a frame */

struct origin {
	struct survey *survey;
	const char *kind, *source, *url; /* `source` is NULL if it does not apply */
	struct source_fetch *fetch;
	struct err failure; /* the cache may be unable to hold it */
};

struct survey {
	struct source_means means;
	const struct settings *settings;
	void (*done)(void *arg);
	void *arg;
	struct arena arena;
	struct origin listing, catalogue;
	struct timer *timer;
	bool waits_for_catalogue;
};

static void settle(struct survey *survey)
{
	if (!survey->listing.fetch && (!survey->catalogue.fetch || !survey->waits_for_catalogue))
		survey->done(survey->arg);
}

static void on_fetched(void *arg, const struct err *failure)
{
	struct origin *origin = arg;

	origin->failure = failure ? *failure : (struct err){0};
	source_fetch_free(origin->fetch);
	origin->fetch = NULL;
	settle(origin->survey);
}

static void on_timer(void *arg)
{
	struct survey *survey = arg;

	survey->waits_for_catalogue = false;
	settle(survey);
}

static void update(struct origin *origin, size_t index, int64_t kept_ms)
{
	struct survey *survey = origin->survey;
	const struct think *think = survey->means.think;

	origin->url = think->endpoints.at[index].base_url;
	origin->source = source_of(&think->endpoints.at[index], &survey->arena);
	if (!origin->source)
		return;

	struct cache_state state = cache_state(*survey->means.db, origin->source);
	int64_t now = clock_unix_ms();
	bool rests =
	        str_eq(think->prompt, "quick") && *state.failure.text && llabs(now - state.tried_ms) < JUST_FAILED_MS;

	if (str_eq(think->prompt, "refresh") || (!rests && llabs(now - state.fetched_ms) >= kept_ms))
		origin->fetch = source_fetch(survey->means, index, on_fetched, origin);
	else if (rests)
		origin->failure = state.failure;
}

/* For the fallback too, whose price a spending limit needs. Hands puts the catalogue last. */
static bool needs_catalogue(struct endpoint_list endpoints, const struct settings *settings)
{
	FOR_EACH (endpoint, endpoints) {
		struct cache_shelf shelf = source_in_catalogue(endpoint, settings);

		if (endpoint->provider && (shelf.id || shelf.api))
			return !endpoints.at[endpoints.n - 1].provider;
	}
	return false;
}

struct survey *survey_start(struct loop *loop, struct source_means means, const struct settings *settings,
                            void (*done)(void *arg), void *arg)
{
	struct survey *survey = xalloc(sizeof(*survey));
	struct endpoint_list endpoints = means.think->endpoints;

	*survey = (struct survey){means,
	                          settings,
	                          done,
	                          arg,
	                          .listing = {survey, "listing"},
	                          .catalogue = {survey, "catalogue"},
	                          .timer = timer_new(loop, on_timer, survey),
	                          .waits_for_catalogue = true};
	update(&survey->listing, 0, endpoints.at->service ? SOURCE_KEPT_MS : OWN_SERVER_KEPT_MS);
	if (needs_catalogue(endpoints, settings))
		update(&survey->catalogue, endpoints.n - 1, SOURCE_KEPT_MS);
	if (!survey->catalogue.fetch || str_eq(means.think->prompt, "quick"))
		timer_set(survey->timer, survey->catalogue.fetch ? QUICK_MS : 0);
	return survey;
}

void survey_free(struct survey *survey)
{
	if (!survey)
		return;
	source_fetch_free(survey->listing.fetch);
	source_fetch_free(survey->catalogue.fetch);
	timer_free(survey->timer);
	arena_release(&survey->arena);
	free(survey);
}

static json_t *describe(const struct origin *origin)
{
	if (!origin->source)
		return NULL;

	int64_t fetched = cache_state(*origin->survey->means.db, origin->source).fetched_ms;

	return WIRE("{ss so so* so*}", "kind", origin->kind, "url", json_of_text(origin->url), "fetched",
	            fetched ? json_integer(fetched) : NULL, "failure",
	            *origin->failure.text ? json_of_text(origin->failure.text) : NULL);
}

/* The catalogue's models are listed only where the provider names none, since it knows best which it serves. */
static json_t *cached_cards(const struct survey *survey)
{
	struct db *db = *survey->means.db;
	json_t *cards = cache_cards(db, (struct cache_shelf){survey->listing.source, ""});

	if (json_array_size(cards))
		return cards;
	json_decref(cards);
	return cache_cards(db, source_in_catalogue(survey->means.think->endpoints.at, survey->settings));
}

/* Takes the card, and leaves out what only the brain has a use for. */
static json_t *shown(json_t *card)
{
	struct strs inner = STRS("ceiling", "chat", "own", "remote", "aliases");

	if (!wire_at(card, "window") && wire_at(card, "ceiling"))
		json_object_set(card, "window", wire_at(card, "ceiling"));
	FOR_EACH (name, inner)
		json_object_del(card, *name);
	return card;
}

static json_t *listed(const struct survey *survey)
{
	OWNED(json) json_t *cards = cached_cards(survey);
	json_t *models = json_array();

	EACH_ITEM (cached, cards) {
		OWNED(json)
		json_t *card = known_card(*survey->means.db, survey->means.think->endpoints.at, wire_text(cached, "id"),
		                          survey->settings);

		if (!json_is_false(wire_at(card, "chat")) && json_array_size(models) < MAX_LISTED)
			json_array_append(models, shown(card));
	}
	return models;
}

void survey_report(const struct survey *survey, struct model *model, struct buf *out)
{
	const struct endpoint *endpoint = survey->means.think->endpoints.at;
	json_t *card = known_card(*survey->means.db, endpoint, endpoint->model, survey->settings);
	struct model_facts facts = known_facts(card, endpoint, survey->settings);

	model_know(model, 0, &facts);
	json_object_set_new(shown(card), "window", json_integer(model_window(model)));
	json_object_set_new(card, "reply", json_integer(model_reply_room(model)));

	OWNED(json)
	json_t *answer = WIRE("{so so s[o*o*] so}", "provider", json_of_text(endpoint->service ?: endpoint->provider),
	                      "in_use", card, "sources", describe(&survey->listing), describe(&survey->catalogue),
	                      "models", listed(survey));

	json_append(out, answer);
}
