/* Local channels that only this user can reach: Unix sockets, or named pipes. */
#pragma once

#include "common/os/loop.h"

struct listener;

/* Replaces a stale socket, so hold the service's lock first. Another user's connection is closed
 * without `accepted` being called. */
typedef void accept_fn(void *arg, os_handle channel, int64_t peer_pid);
struct listener *ipc_listen(struct loop *loop, const char *path, accept_fn *accepted, void *arg, struct err *err);
void listener_free(struct listener *listener);

/* ERR_UNAVAILABLE when nothing listens; ERR_DENIED when another user does. */
bool ipc_connect(const char *path, os_handle *channel, struct err *err);

bool ipc_pair(os_handle ends[2], struct err *err);
bool ipc_pipe(os_handle *read_end, os_handle *write_end, struct err *err);
