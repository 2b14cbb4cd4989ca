/* Which journal, and which of its steps, a request means. */
#pragma once

#include "hands/journal/span.h"

/* An open journal whose lock is held, with what dead processes left sealed. */
struct journal {
	struct arena arena;
	const char *journals;
	bool cuts_scans; /* what running scans have changed so far becomes a step first */
	bool confined;   /* the workspace cannot be read, so scans are left alone */
	struct store *store;
	struct catalog catalog;
};

bool journal_open(struct journal *journal, const char *folder, struct journal_limits limits, struct err *err);
void journal_release(struct journal *journal);

/* The folders of all journals. */
struct strs journals_list(const char *journals, struct arena *arena);

/* That of the nearest workspace at or above `place`; NULL if there is none. */
const char *journal_above(const char *journals, const char *place, struct arena *arena);

/* Opens the journal of the choice's session, or else of the workspace at or above its first path or
 * `folder`, or else the one whose steps last had a grant there. */
bool journal_find(struct journal *journal, const char *folder, const struct step_choice *choice,
                  struct journal_limits limits, struct err *err);

struct chosen {
	struct step_set steps; /* in order of number */
	struct strs notes;     /* on what was passed over */
};

/* `to_undo` leaves out steps that are running. ERR_NOT_FOUND if there is nothing to choose. */
bool choose_steps(struct journal *journal, const struct step_choice *choice, bool to_undo, struct chosen *chosen,
                  struct err *err);

/* The latest undo that stands: of the choice's step or session, if it names one. */
struct step_info *choose_redo(struct journal *journal, const struct step_choice *choice, struct err *err);

/* An undo or redo that was interrupted, or NULL. */
struct step_info *choose_interrupted(const struct catalog *catalog);

/* Those that undos of single paths have taken back from the step. */
struct strs paths_undone(struct journal *journal, const struct step_info *step);

struct strs steps_roots(struct step_set steps, struct arena *arena);
