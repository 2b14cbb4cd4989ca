/* Builds go by time. A file that returns to a path where other contents have stood gets the present time, or what
 * was built from those would pass for current. */
#pragma once

#include "confined/undo/actor.h"
#include "confined/undo/plan.h"

/* Once the plan is carried out. */
void times_renew(struct undo_plan *plan, struct actor *actor);
