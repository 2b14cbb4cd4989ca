/* What git ignores, for a walk. Paths are resolved, and a folder's ends in a slash. */
#pragma once

#include "common/os/file.h"
#include "confined/tool/tools.h"
#include "rules/git_patterns.h"

/* What holds in one folder. `{0}` ignores nothing. */
struct ignores {
	const struct ignore_file *files; /* the nearest first */
	struct checkout *checkout;       /* NULL outside a repository */
	bool buried;                     /* the folder is ignored, so all in it is that git does not track */
	bool waived;                     /* the folder is ignored and was asked for, so nothing in it is */
};

/* What the folders above say of one that was asked for. Their files are read only where that takes no question. */
struct ignores ignores_above(struct work *work, const char *folder);

/* Adds what the folder's own files say. */
void ignores_enter(struct ignores *ignores, struct work *work, const char *folder, struct folder_entries entries);

/* For a folder that was asked for, once entered: if it ignores whatever may be in it, that is waived. */
void ignores_waive_all(struct ignores *ignores, const char *folder);

/* The pattern that ignores an entry, tracked or not; else NULL. `path` ends in no slash. */
const struct git_pattern *ignores_match(const struct ignores *ignores, const char *path, bool is_folder);
bool ignores_tracked(const struct ignores *ignores, const char *path, struct arena *arena);
