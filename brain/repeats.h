/* Notices a model that goes round in circles: the same steps, with the same results. */
#pragma once

#include "common/base.h"

#define REPEATS_MAX_PERIOD 4
#define REPEATS_WARN 3 /* rounds of a cycle */
#define REPEATS_STOP 5

/* `{0}` has seen nothing. */
struct repeats {
	uint64_t recent[REPEATS_MAX_PERIOD]; /* the newest first */
	int matched[REPEATS_MAX_PERIOD];     /* steps in a row that equal the one i + 1 before them */
	int known;
	bool warned;
};

enum repetition { REPETITION_NONE, REPETITION_WARN, REPETITION_STOP };

/* `step` is a hash of the step's calls and their results. */
enum repetition repeats_note(struct repeats *repeats, uint64_t step);
