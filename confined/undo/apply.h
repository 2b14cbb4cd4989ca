/* Carries out a plan. */
#pragma once

#include "confined/undo/actor.h"
#include "confined/undo/plan.h"

/* Goes on past a file that fails, and adds it to the report's obstacles. */
void plan_apply(struct undo_plan *plan, struct actor *actor, struct arena *arena, struct undo_report *report);
