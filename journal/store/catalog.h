/* The list of a journal's steps, and of its snapshots. The journal's lock must be held. */
#pragma once

#include "journal/store/store.h"

struct catalog {
	struct step_info_list steps; /* in order of number */
	size_t entries;              /* in the file, counting those that later ones replace */
	int64_t last_dropped;        /* the highest number that an entry has and no step */
	bool damaged;                /* the file is, and `steps` has what it lost from the logs */
};

/* A step's last entry is the one that counts. */
bool catalog_add(struct store *store, const struct step_info *step, struct err *err);

/* These also put a copy in the step's log, from which a damaged catalog is rebuilt. The first writes it at `*offset`
 * and moves that on, and the second after the step's `log_bytes`. */
bool catalog_begin(struct store *store, const struct step_info *step, os_handle log, int64_t *offset, struct err *err);
bool catalog_end(struct store *store, const struct step_info *step, struct err *err);

/* Has every step that was not dropped, whatever is left of it. Also works out which are undone. Writes nothing. */
bool catalog_load(const struct store *store, struct arena *arena, struct catalog *catalog, struct err *err);
bool catalog_compact(const struct store *store, const struct catalog *catalog, struct err *err);
struct step_info *catalog_find(const struct catalog *catalog, int64_t step);

/* A step is undone while a whole undo of it stands. Call this for each step, the latest first. */
void catalog_mark_undone(const struct catalog *catalog, const struct step_info *step);

/* False if its entry alone shows that it changed nothing at, above or below those paths. */
bool step_may_touch(const struct step_info *step, struct strs paths);

/* True also if damage may hide that it did. */
bool step_changed_files(const struct step_info *step);

bool snapshots_load(const struct store *store, struct arena *arena, struct snapshot_info_list *snapshots,
                    struct err *err);
bool snapshots_whole(const struct store *store);
bool snapshots_save(struct store *store, struct snapshot_info_list snapshots, struct err *err);
