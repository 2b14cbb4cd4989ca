/* What a watch needs of the system. */
#pragma once

#include "common/os/loop.h"

/* Calls `stirred` when an entry of the folder may have come, gone or been completed. What another machine does to a
 * network folder stirs nothing, and is found with the next local change. Freeing NULL is fine. */
struct sentry;
struct sentry *sentry_new(struct loop *loop, const char *folder, loop_fn *stirred, void *arg, struct err *err);
void sentry_free(struct sentry *sentry);

/* When it was last written, moved or otherwise changed, whatever time it was given. 0 if it is missing. */
int64_t entry_touched_ms(const char *path);

/* Whether a program has this regular file open for writing. */
bool entry_is_being_written(const char *path);
