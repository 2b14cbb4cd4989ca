/* Finds the name that a removed hard link's file still has. No file system can say, so this walks
 * the roots: once in an undo, and only if such a link is to be restored. */
#pragma once

#include "journal/store/tree.h"

/* Set the first three. */
struct twins {
	const struct tree *tree;
	struct strs roots;
	const char *journal; /* its folder, which a root may contain */

	struct arena arena;
	struct table paths; /* by identity */
	struct cursor cursor;
	size_t visited;
};

/* NULL unless there is one. */
const char *twins_find(struct twins *twins, const struct object *object, struct fs_state *now);
void twins_release(struct twins *twins);
