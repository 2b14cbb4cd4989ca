/* Versions of large files, which share whatever they have in common.
 *
 * Their bytes are in the files of the journal's folder `pool`, which are never written again. A version is a shelf: a
 * folder with a list of pieces, and a hard link to each file that those lie in. So steps are dropped in any order,
 * and a file of the pool is unused once it has no other name. The journal's lock must be held. */
#pragma once

#include "journal/fs/contents.h"
#include "journal/store/store.h"

/* From this size on, a file is worth sharing, and an append to it is saved as a length. */
#define LARGE_BYTES (128 * KIB)

struct shelving {
	struct store *store;
	const char *shelf;
	struct spot from;
	bool adopts; /* `from` is a file of the journal's that nobody writes, so it may join the pool as it is */

	/* Asked before the pool grows. */
	bool (*find_room)(void *arg, int64_t bytes, struct err *err);
	void *arg;
};

/* Saves the file that the record describes, sharing with the version last saved from its path. Sets the record's
 * checksum, and RECORD_SETTLED. */
bool pool_save(const struct shelving *shelving, struct record *record, struct err *err);

/* False if the shelf is missing or damaged. `checksum` is the one that the version should have. */
bool pool_load(struct cursor *cursor, const char *shelf, struct arena *arena, struct contents *contents,
               int64_t *checksum);
void pool_sync(const char *shelf);

/* Forgets the last versions that were not used since that time, and frees what no shelf needs. Returns the bytes. */
int64_t pool_sweep(struct store *store, int64_t unused_since);
int64_t pool_bytes(const struct store *store);
