/* A thread of the warden that is under the commands' filter, so that each command inherits that one, and not the filter
 * of the warden's other threads.
 *
 * The warden answers that filter's traps, so one that is taken over can make any call that a command can, within the
 * warden's own Landlock domain. */
#pragma once

#include "warden/filter.h"

struct spawner;

/* Sets `listener` to where the filter's traps arrive. */
struct spawner *spawner_new(const struct filter *filter, int *listener, struct err *err);

/* Runs `work` on the thread, and waits until it returns or calls spawner_release. Nobody answers traps meanwhile, so
 * it must cause none before that. */
void spawner_run(struct spawner *spawner, void (*work)(void *arg), void *arg);
void spawner_release(struct spawner *spawner);
