/* A Unix socket's path must fit 108 bytes, and programs make theirs in folders of their own below TMPDIR. So where that
 * is long, commands get it by way of a link in /tmp. */
#pragma once

#include "common/arena.h"

struct temporary_link {
	char path[32]; /* empty until it is needed */
};

/* The variables to add to those of a confined command whose TMPDIR is `folder`, which is in `scratch`. */
struct strs temporary_variables(struct temporary_link *link, const char *scratch, const char *folder,
                                struct arena *arena);

void temporary_link_release(struct temporary_link *link);
