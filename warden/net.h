/* A command's sockets. The warden carries out bind, listen and connect itself; see docs/network.md. */
#pragma once

#include "warden/trap.h"

struct call_rules net_rules(void);

/* For a read-open of the resolved `path`: a descriptor to serve in its place, or -ENOENT. */
int net_substitute(struct trap *trap, const char *path);
