/* A thread of the warden that is under the commands' filter, so that each command inherits it. Having the kernel
 * compile a filter costs as much as starting a small program. */
#pragma once

#include "warden/filter.h"

struct spawner;

/* Makes `*spawner`, which may be NULL, one that has this filter. Returns its listener, borrowed, or -1. */
int spawner_prepare(struct spawner **spawner, const struct filter *filter, struct err *err);

/* Runs `work` on the thread, and waits. Nobody answers traps meanwhile, so it must cause none. */
void spawner_run(struct spawner *spawner, void (*work)(void *arg), void *arg);
