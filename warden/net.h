/* A command's sockets. The warden carries out bind, listen and connect itself; see docs/network.md. */
#pragma once

#include "common/buf.h"
#include "warden/trap.h"

extern const struct call_rules net_rules;

/* The sockets of the system's resolvers, which are part of the plain network. */
extern const struct strs net_resolvers;

/* Whether the command is to read `out` in place of the file at the resolved `path`. */
bool net_substitute(struct trap *trap, const char *path, struct buf *out);
