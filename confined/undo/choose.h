/* Which steps of a timeline a request means. */
#pragma once

#include "confined/undo/scope.h"

struct chosen {
	struct step_set steps; /* in order of number */
	struct strs notes;     /* on what was passed over */
};

/* `to_undo` leaves out steps that are running. ERR_NOT_FOUND if there is nothing to choose. Where steps that
 * were not named reach beyond the scope, the choice's paths become the scope. */
bool choose_steps(struct journal *journal, struct step_choice *choice, bool to_undo, struct chosen *chosen,
                  struct err *err);

/* The latest undo that stands: of the choice's step or session, if it names one. */
struct step_info *choose_redo(struct journal *journal, const struct step_choice *choice, struct err *err);

/* An undo or redo that was interrupted and has to do with the request, or NULL. */
struct step_info *choose_interrupted(struct journal *journal, const struct step_choice *choice);

bool reverts(const struct step_info *undo, const struct step_info *step);

/* Those that undos of single paths have taken back from the step. */
struct strs paths_undone(struct journal *journal, const struct step_info *step);

struct strs steps_roots(struct step_set steps, struct arena *arena);
