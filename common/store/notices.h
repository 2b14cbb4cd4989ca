/* What the user must hear once, from a process that may have nobody to tell just now. The notices wait in a file, in a
 * folder that the process may write. */
#pragma once

#include "common/arena.h"

void notices_leave(const char *folder, const char *fmt, ...) PRINTF(2, 3);

/* Appends those that wait there, which then wait no more. */
void notices_take(const char *folder, struct arena *arena, struct strs *notices);

/* The name under which a damaged file is set aside: the first PATH.damaged-N that is free. */
#define DAMAGED_MARK ".damaged-"
const char *damaged_path(const char *path, struct arena *arena);
