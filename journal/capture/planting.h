/* Keeps the answers of rebuildable.h true while a command's changes come one by one: the command gains nothing by
 * planting evidence, and loses nothing by removing it first or making it last. */
#pragma once

#include "journal/capture/change.h"
#include "journal/capture/recorder.h"
#include "journal/git/rebuildable.h"

/* Judges the folders whose evidence the change touches, and pins those that are the user's. ERR_LIMIT if it cannot. */
bool planting_before(struct rebuildable *all, struct recorder *recorder, const struct change *change, struct err *err);
void planting_after(struct rebuildable *all, const struct change *change);

/* Records which of the step's new folders have turned out rebuildable, and forgets every answer. */
void planting_finish(struct rebuildable *all, struct writer *writer);
