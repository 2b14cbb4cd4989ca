/* What git knows of a folder, read from its own files. */
#pragma once

#include "journal/git/git_index.h"

struct repository {
	const char *top; /* of the working tree */
	struct git_tracked tracked;
	bool unreadable; /* so anything in it may be tracked */
};

/* Whether the folder is the top of a working tree. */
bool repository_starts_at(const char *folder);

/* The top of the nearest working tree at or above `folder`, or NULL. */
const char *repository_top(const char *folder, struct arena *arena);

/* The top of the working tree whose index is kept in `git_folder`; NULL if that folder does not say. */
const char *repository_top_of_index(const char *git_folder, struct arena *arena);

/* Where the index of a working tree is kept, not yet resolved; and the path of that folder's info/exclude. */
const char *repository_git_folder(const char *top, struct arena *arena);
const char *repository_excludes(const char *git_folder, struct arena *arena);

struct repository repository_read(const char *top, struct arena *arena);

/* The same for repository_has: whether the path `rest`, from the top, or anything below it is tracked or may be. */
struct repository repository_read_files(const char *top, struct arena *arena);
bool repository_has(const struct repository *repository, const char *rest);

/* Whether anything below `folder`, which lies below the top, is tracked or may be. */
bool repository_tracks(const struct repository *repository, const char *folder);

/* Whether a line of an ignore file spells out the folder's name, and no later one may take that back. A line such as
 * `*`, or one for a folder above, says nothing of what this folder is. */
bool repository_ignores(const char *top, const char *folder);
