/* What a step left behind: each entry's state, by which undo tells a later change, and the text of the files that it
 * changed, for `diff` and for merging. */
#pragma once

#include "journal/store/writer.h"

/* The largest text that is compared or merged, and so worth keeping as a step left it. */
#define PATCH_MAX_BYTES (16 * MIB)

/* Adds a RECORD_AFTER, to the writer and to the step's own tree, for each entry that is still there. */
void left_note(struct writer *writer, struct tree *tree);
