/* Follows one turn to its end, for `run` and `attach`: shows its events, and asks its questions. */
#pragma once

#include "cli/core/command.h"

/* Starts `turn`, or with NULL rejoins the session's latest. Honours --json and --quiet, and
 * returns the exit status. */
int follow_turn(struct cli *cli, const struct session_info *session, const struct turn *turn);

/* Refuses a flag whose spending limit is no amount. */
bool follow_check_limits(const struct cli *cli, struct err *err);
