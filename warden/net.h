/* A command's sockets. The warden carries out bind, listen and connect itself.
 *
 * A command can tell the difference. The peer of a connection through the gate is a loopback address, and the peer
 * process of a Unix socket is the warden. A Unix datagram socket sends only by sendto, so a client that connects
 * first, such as logger, gets EPIPE. A client that needs a name's real address, or another kind of record, needs the
 * whole network. */
#pragma once

#include "common/buf.h"
#include "warden/trap.h"

extern const struct call_rules net_rules;

/* The sockets of the system's resolvers, which are part of the plain network. */
extern const struct strs net_resolvers;

/* Whether the command is to read `out` in place of the file at the resolved `path`. */
bool net_substitute(struct trap *trap, const char *path, struct buf *out);
