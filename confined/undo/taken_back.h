/* Which files of some steps are as if those had not run. It goes by what the undos did, not by what they were asked. */
#pragma once

#include "confined/undo/choose.h"
#include "confined/undo/span.h"

struct taken_back {
	struct table paths; /* by 0, those that any undo touched; by an undo's number, those that it did */
	struct table standing;
};

void taken_back_find(struct taken_back *taken, struct journal *journal, struct step_set steps);
void taken_back_release(struct taken_back *taken);

bool is_taken_back(const struct taken_back *taken, const struct effect *effect);
