/* The shipped lists, and finding what their entries name on this machine. */
#pragma once

#include "common/arena.h"
#include "common/buf.h"

/* A list's entries, one a line, less blank lines and # comments; then those of `more`. */
struct strs list_entries(const char *list, struct strs more, struct arena *arena);

/* `*` stands for any text. Letter case is ignored. */
bool glob_matches(const char *pattern, const char *text);
bool globs_match(struct strs patterns, const char *text);

/* Spells out a leading ~, $VARIABLE or ${VARIABLE}, and leaves out entries whose variable is not a path. One
 * under ~/.config, ~/.cache or ~/.local/share is also listed where the XDG variables move it. */
struct strs list_expand(struct strs entries, const char *home, struct strs env, struct arena *arena);

const char *path_join(const char *folder, const char *name, struct arena *arena);
const char *path_parent(const char *path, struct arena *arena); /* NULL for the root */
const char *path_name(const char *path);

/* The first of `folders` that `path` is or lies in, or NULL. */
const char *path_within_any(const char *path, struct strs folders);

/* Resolves one path after another, and does not look again at the folders that one shares with the
 * last, so a sorted list costs about a system call an entry. It is for one pass over a list. */
struct finder {
	struct arena *arena;
	const char *plain;   /* exists, and has no link in it */
	const char *missing; /* does not exist */
};

struct found {
	const char *path; /* resolved */
	bool exists;
	struct strs links; /* each link that was followed on the way */
};

struct found finder_find(struct finder *finder, const char *path);
