/* A copy of one root as it was when last seen, and the walk that compares the two. The journal's
 * lock must be held. */
#pragma once

#include "journal/fs/table.h"
#include "journal/store/store.h"

#define BASELINE_MAX_ENTRIES 1000000

/* Entries are records, parents first, whose blob is the copy in the baseline's folder. */
struct listing {
	struct records entries;
	struct table by_path;
};

struct baseline {
	struct arena arena;
	struct store *store;
	const char *folder;
	struct listing then, now;
	struct cursor live, copies;
	bool damaged;       /* `then` lacks entries, or there was no manifest */
	bool stale;         /* the manifest no longer says what `now` does */
	bool after_command; /* set before a walk: what differs is a command's doing */
};

/* Reads the manifest and walks the root. An entry of `now` whose contents are as they were shares
 * the blob of `then`. ERR_LIMIT, at once, past `max_bytes` of files that are not rebuildable. */
bool baseline_walk(struct baseline *baseline, struct store *store, const struct step_spec *spec, const char *root,
                   int64_t max_bytes, struct err *err);
void baseline_release(struct baseline *baseline);

const struct record *listing_find(const struct listing *listing, const char *path);
bool baseline_reach_copy(struct baseline *baseline, const struct record *entry, struct spot *copy);

/* Copies the files that have no copy. ERR_LIMIT if those that are not rebuildable do not fit. */
bool baseline_fill(struct baseline *baseline, struct err *err);

/* Makes `now` the baseline, and frees the copies that it no longer needs. */
bool baseline_save(struct baseline *baseline, struct err *err);
