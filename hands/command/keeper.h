/* Keeps a model from putting the mask in a secret's place, by whatever route. waldo-journal looks at what a step did
 * to files, and hands has it undo what did that. The command's result waits meanwhile. */
#pragma once

#include "hands/command/outcome.h"

/* Set the first three. */
struct keeper {
	struct run_outcome *outcome;
	loop_fn *checked; /* after each check */
	void *arg;

	int checks;        /* under way */
	bool alive;        /* whether the command has processes */
	int64_t unmended;  /* where the next check starts, since a file could not be put back */
	struct strs stuck; /* such files, each of which is told of once */
};

/* Checks the session's steps from that one on; 0 is none. What could not be put back at the last check, as while the
 * command had the file open, is tried again. */
void keeper_check(struct keeper *keeper, int64_t since, bool alive);
