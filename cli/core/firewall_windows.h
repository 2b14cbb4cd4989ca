/* The Windows Firewall rule that keeps this copy of waldo-hands.exe off the network. */
#pragma once

#include "cli/core/command.h"

/* Whether the rule is there, as it was written, and in force. If not, `err` says which. */
bool firewall_blocks_hands(struct cli *cli, struct err *err);

/* Both ask UAC, unless there is nothing to do, and read the outcome back. */
bool firewall_add(struct cli *cli, struct err *err);
bool firewall_remove(struct cli *cli, struct err *err);
