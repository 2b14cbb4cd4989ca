/* Which process is writing a file. A confined process cannot see that, so hands looks for it. */
#pragma once

#include "common/arena.h"

/* Its name and number, such as "sqlite3 (pid 4711)"; NULL if none of the user's is found. What descends from the
 * process `but_below` is left out, unless that is 0. */
const char *process_writing(const char *path, int64_t but_below, struct arena *arena);

/* Linux only. `path` may be a socket, as a descriptor's link spells it. */
bool process_writes(int64_t process, const char *path);
