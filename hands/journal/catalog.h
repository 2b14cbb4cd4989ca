/* The list of a journal's steps, and of its snapshots. The journal's lock must be held. */
#pragma once

#include "hands/journal/store.h"

struct catalog {
	struct step_info_list steps; /* in order of number */
	size_t entries;              /* in the file, counting those that later ones replace */
};

/* A step's last entry is the one that counts. */
bool catalog_add(struct store *store, const struct step_info *step, struct err *err);

/* Also works out which steps are undone. */
bool catalog_load(const struct store *store, struct arena *arena, struct catalog *catalog, struct err *err);
bool catalog_compact(const struct store *store, const struct catalog *catalog, struct err *err);
struct step_info *catalog_find(const struct catalog *catalog, int64_t step);

bool step_changed_files(const struct step_info *step);

bool snapshots_load(const struct store *store, struct arena *arena, struct snapshot_info_list *snapshots,
                    struct err *err);
bool snapshots_save(const struct store *store, struct snapshot_info_list snapshots, struct err *err);
