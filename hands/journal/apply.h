/* Carries out a plan. */
#pragma once

#include "hands/journal/actor.h"
#include "hands/journal/plan.h"

/* Goes on past a file that fails, and adds it to the report's obstacles. */
void plan_apply(struct undo_plan *plan, struct actor *actor, struct arena *arena, struct undo_report *report);
