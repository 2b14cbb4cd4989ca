/* A three-way merge of text, exact in line ends and encoding. Pure. */
#pragma once

#include "common/buf.h"

/* Appends `base` with both the change to `ours` and the change to `theirs`. Changes to neighbouring lines merge.
 * Fails, having appended nothing, if the changes overlap or their order cannot be told, if `ours` adds lines next to
 * some that `theirs` drops, if a side is not text or is
 * over PATCH_MAX_BYTES, or if the sides differ in charset. */
bool merge_text(struct bytes base, struct bytes ours, struct bytes theirs, struct buf *out);
