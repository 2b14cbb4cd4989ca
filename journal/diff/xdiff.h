/* git's xdiff: through libgit2 on Linux, and by itself on Windows. */
#pragma once

#include "common/arena.h"

/* Lines [start, end) of the old text became lines [from, to) of the new one. They count from 0. */
struct hunk {
	int start, end, from, to;
};

struct hunks {
	struct hunk *at;
	size_t n;
};

/* Appends the hunks in order, with no context. libgit2 hides a failure, so the caller must check them. */
void xdiff_hunks(struct bytes old, struct bytes new, struct arena *arena, struct hunks *out);
