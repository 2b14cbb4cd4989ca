/* The journals that concern a request, read as one catalog: one order, one numbering, and today's paths.
 *
 * The steps of one journal keep their numbers. Those of each other have its place's number in front, as in 200014. */
#pragma once

#include "confined/undo/journal.h"
#include "journal/store/moves.h"

#define TIMELINE_STRIDE 100000 /* ten times as much, and so on, once a journal has that many steps */

/* Opens and locks them all, in the order given, which must be the same in every request. */
bool timeline_open(struct journal *journal, struct place_refs places, struct journal_limits limits, struct err *err);

/* Fills in the journal's catalog. With no `own`, every number is long. */
void timeline_merge(struct journal *journal, const struct known_place *own);

/* For work on these steps. Makes the journal's store that of the latest, and unlocks those that have no part in it. */
void timeline_focus(struct journal *journal, struct step_set steps);
void timeline_unlock(struct journal *journal);
void timeline_release(struct timeline *timeline);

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

struct members {
	struct member *at;
	size_t n;
};

struct members timeline_members(const struct journal *journal);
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
