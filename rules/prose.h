/* Text that people write in any editor: instructions and notes. Pure. */
#pragma once

#include "common/arena.h"

/* A file's contents as valid UTF-8 with LF line ends, less blank lines at its start and all blanks at its end. */
const char *prose_of(struct bytes contents, struct arena *arena);
