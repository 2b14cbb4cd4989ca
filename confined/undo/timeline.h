/* The journals that concern a request, read as one catalog: one order, one numbering, and today's paths.
 *
 * The steps of one journal keep their numbers. Those of each other have its place's number in front, as in 200014. */
#pragma once

#include "confined/undo/span.h"
#include "journal/store/moves.h"

#define TIMELINE_STRIDE 100000 /* ten times as much, and so on, once a journal has that many steps */

/* What hands knows of the workspaces. */
struct atlas {
	const char *journals, *home;
	struct known_place_list places;
};

/* An open journal whose lock is held, with what dead processes left sealed; or several, read as one. */
struct journal {
	struct arena arena;
	bool cuts_scans;  /* what running scans have changed so far becomes a step first */
	bool confined;    /* the workspace cannot be read, so scans are left alone */
	const char *name; /* its workspace's, if that is known */
	struct store *store;
	struct catalog catalog;

	/* For several. The store is then one of theirs. */
	const struct atlas *atlas;
	struct timeline *timeline;
	struct {
		struct member *at;
		size_t n;
	} members;
	struct step_set order; /* by when they started */
	const char *workspace; /* the store's */
	const char *scope;     /* the folder that the request is about (scope.h) */
	struct table bearings;
};

bool journal_open(struct journal *journal, const char *folder, struct journal_limits limits, struct err *err);
void journal_release(struct journal *journal);

/* Opens and locks them all, in the order given, which must be the same in every request. */
bool timeline_open(struct journal *journal, struct place_refs places, struct journal_limits limits, struct err *err);

/* Fills in the journal's catalog. With no `own`, every number is long. */
void timeline_merge(struct journal *journal, const struct known_place *own);

/* For work on these steps. Makes the journal's store that of the latest, and unlocks those that have no part in it. */
void timeline_focus(struct journal *journal, struct step_set steps);
void timeline_unlock(struct journal *journal);

struct member {
	struct journal journal; /* as it is stored */
	const struct known_place *place;
	struct record_origin origin;
	struct {
		struct anchor **at;
		size_t n;
	} anchors;
	bool chosen;
};

struct member *timeline_member(const struct journal *journal, int64_t step); /* NULL if no step can have that number */
const char *timeline_map(struct journal *journal, const char *path, int64_t time);

/* As step_read, for a step of the timeline that the store is in, if any. */
const char *timeline_read(const struct store *store, const struct step_info *step, struct arena *arena,
                          struct records *records);

/* An undo's entry for the journal's store, and the number in the timeline of a step there. */
struct step_info *timeline_entry(struct journal *journal, const struct step_info *undo);
int64_t timeline_number(const struct journal *journal, int64_t stored);

/* After an undo: the first stores what the steps hold now, and the second lets running scans see past it. */
void timeline_update_holders(struct journal *journal, struct step_info *undo);
void timeline_catch_up(struct journal *journal);
