/* A command's sockets. The warden carries out bind, listen and connect itself; see docs/network.md. */
#pragma once

#include "warden/trap.h"

extern const struct call_rules net_rules;

/* The sockets of the system's resolvers, which are part of the plain network. */
extern const struct strs net_resolvers;

/* For a read-open of the resolved `path`: a descriptor to serve in its place, or -ENOENT. */
int net_substitute(struct trap *trap, const char *path);
