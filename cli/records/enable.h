/* Turning on the appcontainer tier, which is the user's choice because it changes access lists. */
#pragma once

#include "cli/core/command.h"

/* waldo doctor --windows-appcontainer. Returns the exit status. */
int enable_by_doctor(struct cli *cli);

/* With no tier chosen and someone to ask: the trial, then the offer. Otherwise nothing. */
bool enable_at_first_run(struct cli *cli, struct err *err);

/* Runs waldo-container, and fails with what it said. "withdraw" needs the pair stopped. */
bool container_tool(struct cli *cli, const char *action, struct err *err);
