/* From a path or descriptor as a command gave it, to the place that it names. */
#pragma once

#include <fcntl.h>

#include "common/os/descriptor.h"
#include "warden/trap.h"

struct target {
	int dir;                 /* the folder that holds `name` */
	int file;                /* the file itself, if it had to be opened */
	const char *name, *path; /* in the trap's arena */
	struct stat info;        /* if it exists; of a final link itself */
	bool exists;
	bool slash;    /* the path ended with one, so it must be a folder */
	bool dotted;   /* the path ended with . or .., which cannot be made, moved or removed */
	bool nameless; /* a pipe, socket or deleted file: there is only `file`, and `path` as it last was */
};

#define NO_TARGET \
	{ \
		.dir = -1, .file = -1 \
	}
void target_release(struct target *target);

#define RESOLVE_ENTRY 1    /* the call is about the name itself, so a slash after a link does not follow it */
#define RESOLVE_LINKLESS 2 /* a link to follow is ELOOP */
#define RESOLVE_REMOVED 4  /* an open file is nameless once it has lost its name here, whatever others it has */
#define AN_ENTRY (AT_SYMLINK_NOFOLLOW | RESOLVE_ENTRY)

/* `at` is the caller's descriptor or AT_FDCWD; `flags` are AT_SYMLINK_NOFOLLOW, AT_EMPTY_PATH and those above.
 * Only the last component may be missing. */
int resolve_text(struct trap *trap, int at, const char *path, int flags, struct target *target);
int resolve(struct trap *trap, int at, uint64_t address, int flags, struct target *target);

/* Fills in `file`, and makes `info` describe it. */
int target_open(struct target *target);

/* A pipe, a socket or the like, which never had a name. */
bool target_is_in_memory(const struct target *target);

/* The path of one of the warden's own descriptors, in the trap's arena. */
int descriptor_path(struct trap *trap, int fd, const char **path);

/* A handle of the folder that the caller's `at` stands for. */
int resolve_start(struct trap *trap, int at);

/* Whether `dir` is still where `path` says, and a missing file is still missing. */
bool target_is_current(struct trap *trap, const struct target *target);

/* Opens an absolute path that must hold no link. */
int open_exactly(const char *path, int flags);
