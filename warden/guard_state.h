/* The guard, as its files share it. Each check returns NULL, or the path that it refuses. */
#pragma once

#include "common/os/file.h"
#include "journal/fs/table.h"
#include "warden/guard.h"
#include "warden/guard_stage.h"

struct guard {
	const struct confinement *confinement;
	struct arena arena;
	struct arena check; /* lasts until the next check */
	struct guarded guarded;
	const struct rule *rules; /* those that `guarded` went by, since a late grant brings others */
	struct stage stage;
	struct table new_folders; /* those that this command made */
	struct table kept;        /* by path: a kept_file */
	int64_t kept_bytes;

	/* The file that guard_check allowed on condition that it is staged. */
	enum guarded_kind opening_kind;
	const char *opening, *opening_former;
};

/* Something that is about to appear at `path`. */
struct arrival {
	const char *path;
	const char *source; /* where it is now; NULL if it is new, or a hard link */
	enum file_kind kind;
	const char *link_target;
	bool unwatched; /* it comes from where nothing is guarded */
};

/* How `path` is guarded for this command, given its approvals. */
enum guarded_kind guard_kind(struct guard *guard, const char *path);

bool guard_watches(const struct guard *guard, const char *path); /* not in scratch or shared space */
const char *guard_unless_approved(const struct guard *guard, const char *path);
const char *guard_arrival(struct guard *guard, const struct arrival *arrival, bool opens);
void guard_keep(struct guard *guard, const char *path);
