/* --help, written from the table of commands. */
#pragma once

#include "cli/command.h"

/* Returns the exit status. */
int help_print(const struct command *command);
