/* The hunks of a unified diff. Pure. */
#pragma once

#include "common/buf.h"

/* Appends nothing if the texts are equal. */
void unified_hunks(struct bytes before, struct bytes after, struct buf *out);
