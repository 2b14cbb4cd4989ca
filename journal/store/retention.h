/* What a journal gives up, and in which order. But for retention_empty_trash, the lock must be held. */
#pragma once

#include "journal/store/catalog.h"
#include "journal/store/effects.h"

struct shedding {
	int64_t ended_before; /* steps that ended before this time go whole */
	int64_t spare_above;  /* rebuildable contents go, oldest first, while the journal holds more */
	bool keeps_copies;    /* of large files, which only spare a later step from copying them again */
};

/* Moves what goes to the trash, and adds it to `freed`. A step that has not ended stays. */
bool retention_shed(struct store *store, struct shedding shedding, struct freed *freed, struct err *err);
void retention_empty_trash(const struct store *store);

/* The space that a step seems to have freed but that the journal holds, if that is enough to matter; else 0. */
int64_t retention_held(const struct store *store, int64_t saved, struct effects effects);

/* Frees, at once, the contents that an ended step saved. Its log stays, so the rest of it can still be undone. */
void retention_free_saved(struct store *store, struct step_info *step, struct freed *freed);

/* The time before which a step is older than `days`; and past the age limit, where 0 days is none. */
int64_t retention_expiry(int64_t days);
int64_t retention_age_limit(struct journal_limits limits);

/* Whether `bytes` more fit under the cap, and `disk_bytes` more on the disk. */
bool retention_fits(const struct store *store, int64_t bytes, int64_t disk_bytes);

/* Tries to make them fit, by freeing what is rebuildable or past its age. */
void retention_make_room(struct store *store, int64_t bytes, int64_t disk_bytes);

/* Sets the ERR_LIMIT that says why they do not. */
bool retention_refuse(const struct store *store, int64_t bytes, struct err *err);

/* These leave the head's count to the caller. */
void retention_trash(const struct store *store, const char *path);
void retention_trash_part(const struct store *store, int64_t step, enum step_part part);
