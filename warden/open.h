/* What the files that open others share. */
#pragma once

#include "warden/resolve.h"

/* The flags of a caller's open, as the warden repeats it. */
int open_own_flags(int flags);

/* Answers the call with `file`, which is taken, or with its failure. */
int64_t open_give(struct trap *trap, int file, int flags);

/* Opens without waiting, though the name may have passed to a FIFO since it was looked at. */
int open_at_once(const struct target *target, int flags);

/* Gives -EINTR if it has to wait for more than a moment. */
int open_briefly(int at, const char *path, int flags);

/* For what has no contents to lose, and may block. */
int64_t open_special(struct trap *trap, struct target *target, int flags);

/* An open with its arguments in hand. `lookup` adds to what the flags mean for resolve. */
struct opening {
	int at;
	const char *path;
	int flags;
	mode_t mode;
	int lookup;
};

int64_t open_any(struct trap *trap, const struct opening *call);

int64_t on_openat2(struct trap *trap);
