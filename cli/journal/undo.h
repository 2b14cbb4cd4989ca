/* The report of an undo, which a rewind has too. */
#pragma once

#include "cli/core/command.h"

/* Says what was done, or would be, and what was in the way. `folder` is where the
 * user stands, and `rewinds` decides which remedies are named. */
void undo_show(const struct cli *cli, const struct undo_report *report, const char *folder, bool rewinds);
