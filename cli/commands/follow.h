/* Follows one turn to its end, for `run` and `attach`: shows its events, and asks its questions. */
#pragma once

#include "cli/core/command.h"

/* Starts `turn`, or with NULL rejoins the session's latest. Honours --json and --quiet, and
 * returns the exit status. */
int follow_turn(struct cli *cli, const struct session_info *session, const struct turn *turn);
