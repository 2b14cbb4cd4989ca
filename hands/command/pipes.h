/* A command's stdin, stdout and stderr, from hands' side. */
#pragma once

#include "hands/command/command.h"

void pipes_prepare(struct command *command);
void pipes_open(struct command *command, const os_handle stdio[3]);
void pipes_close(struct command *command);

/* Takes all that it has written so far. */
void pipes_drain(struct command *command);
