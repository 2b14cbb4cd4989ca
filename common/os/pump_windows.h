/* Carries bytes both ways between a socket and an overlapped pipe, holding at most one read of each. */
#pragma once

#include "common/os/win32.h"

/* Takes both. When either ends, what it sent is passed on, both are closed, and `ended` runs, if there is one. */
void pump_start(struct loop *loop, SOCKET socket, os_handle pipe, loop_fn *ended, void *arg);
