/* The guard, as its files share it. Each check returns NULL, or the path that it refuses. */
#pragma once

#include <sys/stat.h>

#include "common/os/file.h"
#include "journal/fs/table.h"
#include "warden/guard.h"
#include "warden/guard_stage.h"

struct kept_file {
	struct bytes text; /* of a link, its target */
	mode_t mode;
	struct timespec modified;
	enum guarded_kind kind;
};

/* The latest thread to lock an index, until it lets go. */
struct checkout {
	struct arena arena;
	pid_t thread;
	const char *lock, *git_folder, *top;
	struct {
		struct checked_out {
			const char *path;
			const struct kept_file *removed; /* NULL if it was created */
			struct stat left;                /* as it was at the thread's next change; no mode until then */
		} * at;
		size_t n;
	} done;
	const struct kept_file *leaving; /* between guard_before and guard_after */
	int64_t room;
	bool failed;
};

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
	struct checkout checkout;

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

/* The guarded files that this command removed. */
void guard_keep(struct guard *guard, const char *path, enum guarded_kind kind);
const struct kept_file *guard_kept(struct guard *guard, const char *path);

/* NULL if it cannot be read, or takes more than `room`, which it lessens. */
struct kept_file *kept_read(const char *path, int64_t *room, struct arena *arena);
struct change kept_creation(const struct kept_file *kept, struct spot spot);
void kept_put_back(const struct kept_file *kept, struct spot spot, struct capture *capture);

void checkout_release(struct checkout *checkout);
