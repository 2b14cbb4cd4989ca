/* Carries bytes both ways between two sockets, with each direction's end and any failure. */
#pragma once

#include "common/os/loop.h"

struct relay;

/* Takes both sockets. `ended` runs once, when nothing more can pass; then call relay_free. */
struct relay *relay_new(struct loop *loop, os_handle a, os_handle b, loop_fn *ended, void *arg);

/* Whether `a` has written more than `b` has taken so far. */
bool relay_is_behind(struct relay *relay);

/* Resets a peer that has not been sent all there was, so that it cannot take a part for the whole. */
void relay_free(struct relay *relay);
