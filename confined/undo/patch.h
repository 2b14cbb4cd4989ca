/* One file's part of a patch, in the form that both `git apply` and `patch -p1` accept. Pure. */
#pragma once

#include "journal/store/left.h"

/* FS_NONE where there is no file. A link's text is its target. */
struct patch_side {
	const char *name;
	struct fs_state state;
	struct bytes text; /* `at` is NULL past PATCH_MAX_BYTES */
};

/* What a patch cannot hold, such as a binary file or an empty folder, is a line that both skip. */
void patch_file(struct patch_side before, struct patch_side after, struct buf *out);
void patch_rename(const char *from, const char *to, struct buf *out);
