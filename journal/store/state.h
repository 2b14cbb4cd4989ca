/* Telling whether two states of an entry are the same. */
#pragma once

#include "journal/fs/fs.h"

/* Kind, link target, size and time: what a change of contents would alter. */
bool state_same_version(const struct fs_state *a, const struct fs_state *b);

/* Mode, owner, and extended attributes where both are known. */
bool state_same_attributes(const struct fs_state *a, const struct fs_state *b);

#define DIGEST_MAX_BYTES MIB

/* 0 if it cannot be read, or is over DIGEST_MAX_BYTES. It tells edits apart; it stops no forger.
 * Of git's index, it covers only what is staged. */
int64_t contents_digest(struct spot spot, int64_t size);
