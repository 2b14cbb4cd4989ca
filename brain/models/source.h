/* Where an endpoint's models are listed, and fetching that, or the catalogue, into the cache. */
#pragma once

#include "brain/models/cache.h"
#include "brain/providers/model.h"

#define SOURCE_KEPT_MS (7LL * 24 * 60 * 60 * 1000) /* then it is fetched again, since prices change */

/* The name of its listing in the cache; NULL if it has none. */
const char *source_of(const struct endpoint *endpoint, struct arena *arena);

/* The catalogue's cards for it. Both `id` and `api` are NULL where there can be none. */
struct cache_shelf source_in_catalogue(const struct endpoint *endpoint, const struct settings *settings);

/* It reports the cost of each reply, takes a name with a ":variant", and lists no limit to a reply where it has none.
 */
bool source_is_router(const struct endpoint *endpoint);

/* The catalogue in the form that cache_save takes. NULL if the document is no catalogue. */
json_t *source_read_catalogue(const json_t *document);

/* What a fetch borrows. */
struct source_means {
	struct model_pool *pool;
	const struct think *think;
	struct db *const *db; /* the store may be opened anew meanwhile */
};

struct source_fetch;

/* An endpoint with no provider is the catalogue. The cache gets the cards, or the failure, before `done`, which is
 * called from the loop and may free the fetch. */
struct source_fetch *source_fetch(struct source_means means, size_t endpoint,
                                  void (*done)(void *arg, const struct err *failure), void *arg);
void source_fetch_free(struct source_fetch *fetch); /* cancels; NULL is fine */
