/* Git's index holds what is staged, and a cache of file times that a mere `git status` writes anew. Pure. */
#pragma once

#include "common/arena.h"
#include "common/buf.h"

bool is_git_index(const char *path);

/* Appends what is staged: each entry's mode, object, flags and name. False for a form that is not read here,
 * which is any but versions 2 and 3 with SHA-1, in one file. */
bool git_index_staged(struct bytes index, struct buf *out);

/* Paths start at the top of the working tree. */
struct git_tracked {
	struct strs folders;  /* each that has an entry somewhere below it */
	struct strs unlisted; /* sparse folders and submodules, whose files have no entries */
	bool with_files;      /* set it to have `files` */
	struct strs files;    /* every entry's name; a sparse folder's ends in / */
	const char *shared;   /* of a split index: the rest is in the file sharedindex.<this> */
};

/* Adds to `tracked`. Reads versions 2 to 4, with SHA-1 or SHA-256; false for anything else. */
bool git_index_tracked(struct bytes index, struct arena *arena, struct git_tracked *tracked);
