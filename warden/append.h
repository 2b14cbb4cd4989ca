/* Of a file that is opened to append, the journal saves only the length. That holds because every call that could
 * change the rest through such a descriptor comes to the warden, or is refused. */
#pragma once

#include "warden/trap.h"

bool can_take_descriptors(void);
bool only_appends(const struct trap *trap, int open_flags);
