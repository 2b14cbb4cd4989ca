/* From a level C question until its command ends, nothing else in the session moves, so that no job
 * can swap what the user approved. */
#pragma once

#include "hands/command/command.h"

typedef void step_fn(struct command *command);

/* Runs `then` once no other command has the session to itself. A level C command takes it, and
 * waits until all else is frozen. */
void exclusive_await(struct command *command, step_fn *then);

/* After a command has frozen, and in each sweep. */
void exclusive_advance(struct session *session);

/* Lets the others go on, if this command had stopped them. It asks for a sweep, and those that it held start only then,
 * since whatever cancelled it may be about to cancel them too. */
void exclusive_leave(struct command *command);
