/* The listings and the catalogue as last fetched, a row for each model, in the brain's store. `db` may be NULL.
 * A `source` names a listing or a catalogue. */
#pragma once

#include "common/json.h"
#include "common/store/db.h"

/* Times are 0 for never. */
struct cache_state {
	int64_t fetched_ms, tried_ms;
	struct err failure; /* of the last try; its text is empty if that went well */
};

struct cache_state cache_state(struct db *db, const char *source);
void cache_note_failure(struct db *db, const char *source, const struct err *failure);

/* Replaces all of a source. `services` is [{"id", "api"?, "cards"}]; a listing is one of them, whose id is "". */
bool cache_save(struct db *db, const char *source, const json_t *services, struct err *err);

/* A service of a source, by its id or by the address of its API. Either may be NULL. */
struct cache_shelf {
	const char *source, *id, *api;
};

/* By its name or an alias. NULL if there is none. */
json_t *cache_card(struct db *db, struct cache_shelf shelf, const char *name);

/* An array, in the order of their names. */
json_t *cache_cards(struct db *db, struct cache_shelf shelf);
