/* What the net_* files share. Results are those of trap.h: a value, or a negated errno. */
#pragma once

#include "common/os/descriptor.h"
#include "rules/host.h"
#include "rules/sockaddr_linux.h"
#include "warden/trap.h"

/* The caller's socket and address, both taken once, so that it cannot swap them after the check. */
struct net_call {
	struct trap *trap;
	int socket, family, type;
	struct sockname name;
	int held;         /* what else the call needs open, or -1 */
	struct host host; /* for a tunnel */
	struct copies *copies;
};

/* As trap_offload. `work` is given a copy of the call, which takes over its descriptors and has no `trap`. */
int64_t net_offload(struct net_call *call, trap_work_fn *work);

/* Carry the call out with `name` as it now stands. */
int64_t net_bind(struct net_call *call);
int64_t net_connect(struct net_call *call);

int64_t inet_bind(struct net_call *call);
int64_t inet_listen(struct net_call *call);
int64_t inet_connect(struct net_call *call);
bool inet_is_local(struct address address);
int inet_keep_to_loopback(int socket);

/* -EADDRINUSE if an outsider's socket takes what would reach that address and port. */
int inet_refuse_sharing(const struct net_call *call, struct address address, int port);

int64_t unix_bind(struct net_call *call);
int64_t unix_connect(struct net_call *call);
int64_t unix_sendto(struct net_call *call);

enum port_owner { PORT_NOBODY, PORT_SESSION, PORT_OUTSIDER };

/* Whose listeners could take a connection to the address; to any address, if it is unspecified.
 * PORT_SESSION means all of them. Returns an enum port_owner. */
int ports_owner(struct trap *trap, struct address address, int port);
int ports_udp_owner(struct trap *trap, struct address address, int port);

/* Tells the session's wardens that this socket is theirs. */
int ports_claim(struct trap *trap, int socket);

/* Joins the socket, which thinks it connects to `name`, to the granted `host` through the gate. */
int64_t tunnel_connect(struct net_call *call, const struct host *host);

/* If the address is a stand-in, makes its name that of `host`. */
bool lookup_name(struct trap *trap, struct address address, struct host *host);

/* trap_deny, with one question for a name and the private address that the hosts file has for it. */
int lookup_deny(struct trap *trap, const struct host *host);

/* No DNS query leaves. */
int64_t dns_connect(struct net_call *call);
int64_t dns_send(struct net_call *call, struct bytes query);
