/* A walk of a tree for grep and list: in the order of names, through no link, bounded in time. */
#pragma once

#include "common/os/file.h"
#include "confined/tool/pattern.h"
#include "confined/tool/tools.h"
#include "journal/git/rebuildable.h"

#define WALK_SECONDS 20

/* Set the first four members and zero the rest. */
struct walk {
	struct work *work;
	void (*visit)(struct walk *walk, const char *path, enum file_kind kind);
	void *arg;
	bool shallow;

	bool stopped; /* the visitor sets it when it has had enough */
	size_t unreadable;

	struct pattern *glob;
	int64_t checked_ms, spent_ms;
	bool timed_out, glob_missed;
	struct rebuildable rebuildable;
	struct strs named, skipped; /* folders: by the glob; and rebuildable ones */
	struct buf path;
	size_t root_length;
};

/* Visits what is below work->path and matches the request's glob; or that path, if it is no folder.
 * Version control's and rebuildable folders are not entered, unless the path or the glob names them. */
bool walk_run(struct walk *walk, struct err *err);

/* One folder, in the order of names. */
bool walk_list(const char *path, struct arena *arena, struct folder_entries *entries, struct err *err);

/* Stops the walk once its time is up. True while it goes on. */
bool walk_goes_on(struct walk *walk);

/* Says what was left out. */
void walk_remark(struct walk *walk);
