/* The hunks of a unified diff. Pure. */
#pragma once

#include "common/buf.h"

/* Appends nothing if the texts are equal. Time and memory are in proportion to their size: where the
 * shortest diff would cost more, a longer one is given. */
void unified_hunks(struct bytes before, struct bytes after, struct buf *out);
