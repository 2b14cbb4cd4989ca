/* A caller's table of descriptors. */
#pragma once

#include "warden/trap.h"

/* As trap_give, but under one of the `count` numbers from `first`, if the caller has one to spare. */
int64_t trap_give_among(struct trap *trap, int fd, bool close_on_exec, int first, int count);
