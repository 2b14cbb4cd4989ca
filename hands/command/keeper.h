/* Keeps a model from putting the mask in a secret's place, by whatever route. waldo-journal looks at what a step did
 * to files, and hands has it undo what did that. The command's result waits meanwhile. */
#pragma once

#include "hands/command/command.h"

/* Checks the session's steps from that one on; 0 is none. What could not be put back at the last check, as while the
 * command had the file open, is tried again. */
void keeper_check(struct command *command, int64_t since);
