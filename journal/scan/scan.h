/* Capture by scanning, for tiers with no warden to intercept: step->roots are compared with a
 * baseline copy. These calls block for as long as the walk takes.
 *
 * A scan cannot tell who made a change, so parallel commands share theirs. It sees a move as a removal and an
 * addition, and misses a write through a mapping that leaves the file's times as they were. Baseline copies are not
 * synced. */
#pragma once

#include "journal/store/store.h"

struct scan;

/* Refreshes the baseline. ERR_LIMIT if the tree does not fit; with `lossy` that is noted instead. */
struct scan *scan_begin(const struct step_spec *step, bool lossy, struct err *err);
struct changes scan_end(struct scan *scan);

/* Ends the step and begins `next` in one walk, so that nothing a running job does falls between the two. Nobody can be
 * asked here, so what does not fit is noted. */
struct changes scan_next(struct scan *scan, const struct step_spec *next);

enum catching_up {
	CATCH_UP_DEAD,   /* what has changed becomes a step of each scan whose process died */
	CATCH_UP_ALL,    /* or that still runs, which cuts its step in two */
	CATCH_UP_QUIETLY /* what has changed was the caller's own doing, and is no scan's step */
};

/* Brings the baseline up to date for scans that have not ended. The journal's lock must be held. */
void scan_catch_up(struct store *store, enum catching_up how);

/* Frees the baseline if no scan is open and none has begun since that time. Returns the bytes freed. */
int64_t scan_drop_baseline(struct store *store, int64_t unused_since);
