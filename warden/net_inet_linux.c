/* Where a command's IP sockets may listen and connect. */
#include "warden/net_udp.h"

#define LOOPBACK_INDEX 1 /* in every network namespace */

static const struct network *network_of(const struct net_call *call)
{
	return &call->trap->confinement->network;
}

bool inet_is_local(struct address address)
{
	enum address_class class = address_classify(address);

	return class == ADDRESS_LOOPBACK || class == ADDRESS_UNSPECIFIED;
}

/* A wildcard address then means 127.0.0.0/8 and ::1 alone. Only a privileged process can undo this. */
int inet_keep_to_loopback(int socket)
{
	int index = LOOPBACK_INDEX;

	if (setsockopt(socket, SOL_SOCKET, SO_BINDTOIFINDEX, &index, sizeof index) == 0)
		return 0;
	if (getsockopt(socket, SOL_SOCKET, SO_BINDTOIFINDEX, &index, &(socklen_t){sizeof index}) < 0)
		return -errno;
	return index == LOOPBACK_INDEX ? 0 : -EACCES;
}

int64_t inet_bind(struct net_call *call)
{
	struct address address;
	int port;

	if (network_of(call)->everything)
		return net_bind(call);
	if (!sockname_read(&call->name, &address, &port))
		return -EINVAL;
	if (!inet_is_local(address))
		return trap_deny(call->trap, CAP_HOST, "*");

	int fault = inet_keep_to_loopback(call->socket);
	return fault ? fault : net_bind(call);
}

static bool takes_v4_too(int socket, struct address bound)
{
	int v6_only = 0;

	if (address_is_v4(bound) || address_classify(bound) != ADDRESS_UNSPECIFIED)
		return false;
	return getsockopt(socket, IPPROTO_IPV6, IPV6_V6ONLY, &v6_only, &(socklen_t){sizeof v6_only}) < 0 || !v6_only;
}

/* With SO_REUSEPORT, or for UDP SO_REUSEADDR, the kernel would let a command take a share of another program's clients.
 */
int inet_refuse_sharing(const struct net_call *call, struct address address, int port)
{
	int (*owner_of)(struct trap *, struct address, int) = call->type == SOCK_DGRAM ? ports_udp_owner : ports_owner;
	int owner = port ? owner_of(call->trap, address, port) : PORT_NOBODY;

	if (port && owner >= 0 && owner != PORT_OUTSIDER && takes_v4_too(call->socket, address))
		owner = owner_of(call->trap, address_of_v4(&(uint32_t){INADDR_ANY}), port);
	if (owner < 0)
		return owner;
	return owner == PORT_OUTSIDER ? -EADDRINUSE : 0;
}

static int refuse_sharing(struct net_call *call)
{
	struct sockname name = {.size = sizeof name.room};
	struct address address;
	int port;

	if (getsockname(call->socket, &name.any, &name.size) < 0 || !sockname_read(&name, &address, &port))
		return -EINVAL;
	return inet_refuse_sharing(call, address, port);
}

int64_t inet_listen(struct net_call *call)
{
	int fault = 0;

	if (!network_of(call)->everything && !(fault = inet_keep_to_loopback(call->socket)))
		fault = refuse_sharing(call);
	if (fault || (fault = ports_claim(call->trap, call->socket)))
		return fault;
	return listen(call->socket, (int)call->trap->args[1]) < 0 ? -errno : 0;
}

static int64_t connect_loopback(struct net_call *call, const struct host *host)
{
	int owner = hosts_cover(network_of(call)->hosts, host) ? PORT_SESSION
	                                                       : ports_owner(call->trap, host->address, host->port);

	if (owner < 0)
		return owner;
	if (owner == PORT_OUTSIDER)
		return lookup_deny(call->trap, host);

	/* Not left to the kernel: a firewall rule may forward a port that has no listener. */
	if (owner == PORT_NOBODY)
		return -ECONNREFUSED;
	call->name = sockname_of(call->family, host->address, host->port);
	return net_connect(call);
}

static int64_t connect_stream(struct net_call *call, struct address address, int port)
{
	struct strs granted = network_of(call)->hosts;
	struct host host = host_of_address(address, port);

	if (call->name.any.sa_family != call->family)
		return -EAFNOSUPPORT;
	if (port == 0)
		return -ECONNREFUSED;
	if (!lookup_name(call->trap, address, &host) && inet_is_local(address))
		return connect_loopback(call, &host);
	return hosts_cover(granted, &host) ? tunnel_connect(call, &host) : lookup_deny(call->trap, &host);
}

int64_t inet_connect(struct net_call *call)
{
	struct address address;
	int port;

	if (network_of(call)->everything)
		return net_connect(call);
	if (!sockname_read(&call->name, &address, &port))
		return -EINVAL;
	return call->type == SOCK_STREAM ? connect_stream(call, address, port) : udp_connect(call, address, port);
}
