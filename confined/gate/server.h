/* The gate's requests: from hands on one channel, and from a warden for each connection. */
#pragma once

#include "common/os/confine.h"
#include "common/os/loop.h"

struct server;

/* Takes the channel, and stops the loop when hands closes it. `limits` is borrowed, for `probe`. */
struct server *server_new(struct loop *loop, os_handle hands, const struct self_limits *limits);
void server_free(struct server *server);

/* An accept_fn, whose `arg` is the server. */
void server_accept(void *arg, os_handle channel, int64_t peer_pid);
