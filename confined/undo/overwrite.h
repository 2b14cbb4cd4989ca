/* Gives a file other contents, writing only where they differ. */
#pragma once

#include "journal/fs/contents.h"

struct ranges {
	struct fs_range *at;
	size_t n;
};

struct overwrite {
	const struct contents *wanted;
	struct ranges data, holes;
	int64_t bytes; /* of `data` */
	bool shrinks;
};

/* Only reads. */
bool overwrite_plan(const struct contents *wanted, const struct contents *present, struct arena *arena,
                    struct overwrite *work, struct err *err);

/* Changes no byte, but may change the file's time. Once it has succeeded, the disk has room for overwrite_apply. */
bool overwrite_reserve(const struct overwrite *work, os_handle file, const struct fs_state *state, struct err *err);
bool overwrite_apply(const struct overwrite *work, os_handle file, struct err *err);

/* All of that for a new file. */
bool overwrite_empty(const struct contents *wanted, os_handle file, struct err *err);
