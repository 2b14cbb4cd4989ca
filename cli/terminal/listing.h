/* The table of sessions, for `waldo sessions` and /resume. */
#pragma once

#include "cli/terminal/palette.h"
#include "proto/messages.h"

/* With a `home`, there is a column for the workspace. */
void listing_of_sessions(struct buf *out, struct session_info_list sessions, const char *home,
                         const struct palette *palette);
