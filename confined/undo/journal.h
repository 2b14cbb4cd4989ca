/* An open journal whose lock is held, with what dead processes left sealed; or several, read as one. */
#pragma once

#include "confined/undo/span.h"

/* What hands knows of the workspaces. */
struct atlas {
	const char *journals, *home;
	struct known_place_list places;
};

struct journal {
	struct arena arena;
	bool cuts_scans;  /* what running scans have changed so far becomes a step first */
	bool confined;    /* the workspace cannot be read, so scans are left alone */
	const char *name; /* its workspace's, if that is known */
	struct store *store;
	struct catalog catalog;

	/* For several (timeline.h). The store is then one of theirs. */
	const struct atlas *atlas;
	struct timeline *timeline;
	struct step_set order; /* by when they started */
	const char *workspace; /* the store's */
	const char *scope;     /* the folder that the request is about (scope.h) */
	struct table bearings;
};

bool journal_open(struct journal *journal, const char *folder, struct journal_limits limits, struct err *err);
void journal_release(struct journal *journal);

/* The folders of all journals. */
struct strs journals_list(const char *journals, struct arena *arena);
