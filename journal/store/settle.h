/* Records are written before their change, so a process that dies with the journal's lock may leave those of something
 * that never happened. Whoever takes the lock next looks at the disk, on which no journalled change has been made
 * since. */
#pragma once

#include "journal/store/store.h"

/* Brings the log of the head's busy step, and the head's sequence number, into line with the disk. */
void settle(struct store *store);
