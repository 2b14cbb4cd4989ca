/* Where a command's datagrams may go. */
#include "warden/net_call.h"

#define DNS_PORT 53

int64_t udp_connect(struct net_call *call, struct address address, int port)
{
	if (port == DNS_PORT)
		return dns_connect(call);

	/* This sends nothing. getaddrinfo does it to order its answers. */
	if (inet_is_local(address))
		return net_connect(call);
	trap_deny(call->trap, CAP_HOST, "*");
	return -ENETUNREACH;
}

int64_t inet_sendto(struct net_call *call)
{
	struct address address;
	int port;

	if (call->trap->confinement->network.everything)
		return TRAP_CONTINUE;
	if (sockname_read(&call->name, &address, &port) && port == DNS_PORT)
		return dns_sendto(call);
	return trap_deny(call->trap, CAP_HOST, "*");
}
