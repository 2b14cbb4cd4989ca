/* Finds the mask, which a model is shown for a secret, in what a step wrote. */
#pragma once

#include "journal/store/tree.h"

#define MASKED_MAX_BYTES (8 * MIB) /* a larger file is not looked at */

/* Where the next mask starts, also if it is escaped or folded; NULL if there is none. Moves `rest` past it. */
const char *masked_next(struct bytes *rest);

bool masked_in(struct bytes contents); /* of a file, in any of its encodings */

/* Appends a file as UTF-8. */
bool masked_read(const char *path, struct buf *text);

/* False only if the step, whose tree this is, has surely put no mask at any path. It reads little. */
bool masked_suspected(const struct tree *tree);
