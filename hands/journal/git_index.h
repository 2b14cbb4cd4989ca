/* Git's index holds what is staged, and a cache of file times that a mere `git status` writes anew. Pure. */
#pragma once

#include "common/buf.h"

bool is_git_index(const char *path);

/* Appends what is staged: each entry's mode, object, flags and name. False for a form that is not read here,
 * which is any but versions 2 and 3 with SHA-1, in one file. */
bool git_index_staged(struct bytes index, struct buf *out);
