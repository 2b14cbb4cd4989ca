/* The patterns of one of git's ignore files, matched as gitignore(5) says. Pure. */
#pragma once

#include "common/arena.h"

struct git_pattern {
	struct bytes glob; /* less a leading ! or /, and a final /. A NUL follows it */
	bool negated, only_folders;
	bool anchored; /* it is for the whole path, and not for the name alone */
};

struct git_patterns {
	struct git_pattern *at;
	size_t n;
};

struct git_patterns git_patterns_parse(struct bytes text, struct arena *arena);

/* The last that matches, or NULL. `rest` is a path from the file's folder; the folders on its way are not judged. */
const struct git_pattern *git_patterns_match(struct git_patterns patterns, const char *rest, bool is_folder);
