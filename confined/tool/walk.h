/* A walk of a tree for grep and list: in the order of names, bounded in time. Links to folders in the workspace are
 * followed last, for what was not reached without them. */
#pragma once

#include "confined/tool/ignores.h"
#include "confined/tool/pattern.h"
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
	bool glob_has_folders; /* so a file may match by one path, and not by another */
	int64_t checked_ms, spent_ms;
	bool timed_out, glob_missed;
	struct rebuildable rebuildable;
	struct strs named, skipped; /* names in the glob; and rebuildable folders */
	struct buf ignored;         /* the first few paths */
	size_t more_ignored;

	struct buf path, real; /* as it was reached, and with no link in it */
	size_t root_length;
	struct table met; /* real paths */
	struct {
		struct folder_link *at;
		size_t n;
	} links;
};

/* Visits what is below work->path and matches the request's glob; or that path, if it is no folder. What git ignores,
 * and version control's and rebuildable folders, are left out unless the path or the glob names them. */
bool walk_run(struct walk *walk, struct err *err);
void walk_release(struct walk *walk);

/* One folder, in the order of names. */
bool walk_list(const char *path, struct arena *arena, struct folder_entries *entries, struct err *err);

/* Stops the walk once its time is up. True while it goes on. */
bool walk_goes_on(struct walk *walk);

/* These say what was left out: because git ignores it, and for any other reason. */
void walk_remark_ignored(struct walk *walk);
void walk_remark(struct walk *walk);
