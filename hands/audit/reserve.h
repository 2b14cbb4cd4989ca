/* Disk space that is set aside, so that waldo can still start and keep its log on a full disk.
 *
 * A file system that keeps freed blocks in snapshots defeats it. */
#pragma once

#include "common/base.h"

#define RESERVE_BYTES (2 * MIB)
#define RESERVE_HEADROOM (256 * KIB)
#define RESERVE_LOG MIB           /* only for the log */
#define RESERVE_FLOOR (128 * KIB) /* only for the results of commands that have begun */

/* Takes what it can of RESERVE_BYTES. Once it has the floor, it leaves RESERVE_HEADROOM free: with `yield`, from what
 * it held before if need be. Returns its size. */
int64_t reserve_fill(const char *path, bool yield);

/* Frees a piece, and returns the size that is left; or -1 if there is no more than `kept`. */
int64_t reserve_spend(const char *path, int64_t kept);
