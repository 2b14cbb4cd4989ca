/* Where a command's UDP sockets may be bound, and where their datagrams may go. */
#include "warden/net_udp.h"

#include <linux/filter.h>
#include <netinet/udp.h>
#include <sys/file.h>

#include "rules/lists.h"
#include "warden/warden.h"

#define DNS_PORT 53
#define QUIC_PORT 443

struct place {
	struct address address;
	int port;
};

static int option(int socket, int level, int name)
{
	int value = 0;

	getsockopt(socket, level, name, &value, &(socklen_t){sizeof value});
	return value;
}

static bool set_option(int socket, int level, int name, int value)
{
	return setsockopt(socket, level, name, &value, sizeof value) == 0;
}

/* The port is 0 if it is not bound. */
static struct place place_of(int socket)
{
	struct sockname name = {.size = sizeof name.room};
	struct place place = {0};

	if (getsockname(socket, &name.any, &name.size) == 0)
		sockname_read(&name, &place.address, &place.port);
	return place;
}

static int bind_at(int socket, int family, struct place place)
{
	struct sockname name = sockname_of(family, place.address, place.port);

	return or_errno(bind(socket, &name.any, name.size));
}

/* The session's wardens take turns, since each would take the other's twin for an outsider's socket. The lock is
 * on a file, since a command can open any folder, and would keep its warden from hearing hands. */
static int take_turn(const struct trap *trap)
{
	const char *commons = trap->confinement->commons;
	OWNED(fd)
	int lock = commons ? open(path_join(commons, "turn", trap->arena), O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;

	return lock >= 0 && flock(lock, LOCK_EX) == 0 ? fd_take(&lock) : -ENOBUFS;
}

/* Even a send that fails binds a socket: to every interface, and perhaps to a port that it shares with an outsider. */
bool udp_deafen(int socket)
{
	struct sock_filter drop = BPF_STMT(BPF_RET | BPF_K, 0);
	struct sock_fprog program = {1, &drop};

	return setsockopt(socket, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) == 0;
}

static bool is_deaf(int socket)
{
	socklen_t instructions = 0;

	return getsockopt(socket, SOL_SOCKET, SO_GET_FILTER, NULL, &instructions) < 0 || instructions;
}

/* Binds the socket if need be, makes it the session's, and lets it hear the loopback. */
static int admit(const struct net_call *call)
{
	struct place place = place_of(call->socket);

	if (!is_deaf(call->socket))
		return 0;

	int fault = inet_keep_to_loopback(call->socket) ?: place.port ? 0 : bind_at(call->socket, call->family, place);

	place = place_of(call->socket);
	if (fault || (fault = ports_claim(call->trap, call->socket)) ||
	    (fault = inet_refuse_sharing(call, place.address, place.port)))
		return fault;
	return set_option(call->socket, SOL_SOCKET, SO_DETACH_FILTER, 0) ? 0 : -errno;
}

int64_t udp_bind(struct net_call *call)
{
	struct place place;

	if (call->trap->confinement->network.everything) {
		ports_claim(call->trap,
		            call->socket); /* it works without, though not for the session's other commands */
		return net_bind(call);
	}
	if (!sockname_read(&call->name, &place.address, &place.port))
		return -EINVAL;

	OWNED(fd) int turn = take_turn(call->trap);
	int64_t fault = turn < 0 ? turn : inet_refuse_sharing(call, place.address, place.port);

	return fault ?: inet_bind(call) ?: admit(call);
}

/* The kernel unties the socket from the loopback, and takes back a port that it had chosen. */
int64_t udp_disconnect(struct net_call *call)
{
	OWNED(fd) int turn = take_turn(call->trap);
	bool heard = !is_deaf(call->socket);

	if (turn < 0)
		return turn;
	if (!udp_deafen(call->socket) || connect(call->socket, &call->name.any, call->name.size) < 0)
		return -errno;
	return heard && place_of(call->socket).port ? admit(call) : 0;
}

/* Connecting sends nothing, and programs do it to learn their own address. They are told that of the loopback. */
int64_t udp_connect(struct net_call *call, struct address address, int port)
{
	bool local = inet_is_local(address);

	if (port == DNS_PORT)
		return dns_connect(call);
	if (!local && !address_is_v4(address))
		return -ENETUNREACH;

	OWNED(fd) int turn = take_turn(call->trap);

	if (turn < 0 || inet_keep_to_loopback(call->socket) < 0)
		return turn < 0 ? turn : -EACCES;
	if (!local && !place_of(call->socket).port)
		bind_at(call->socket, call->family, (struct place){address_loopback(true)});
	if (connect(call->socket, &call->name.any, call->name.size) < 0)
		return -errno;
	return local && port && ports_udp_owner(call->trap, address, port) == PORT_SESSION ? admit(call) : 0;
}

/* A socket with the same address and port, so that replies go to the command's. The twin itself gets none, since the
 * kernel prefers a socket that is tied to an interface. */
static int open_twin(const struct net_call *call)
{
	OWNED(fd) int twin = socket(call->family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	int shared = option(call->socket, SOL_SOCKET, SO_REUSEADDR);

	if (twin < 0)
		return -errno;
	if (call->family == AF_INET6)
		set_option(twin, IPPROTO_IPV6, IPV6_V6ONLY, option(call->socket, IPPROTO_IPV6, IPV6_V6ONLY));
	set_option(twin, SOL_SOCKET, SO_REUSEPORT, option(call->socket, SOL_SOCKET, SO_REUSEPORT));
	set_option(twin, SOL_SOCKET, SO_REUSEADDR, 1);
	set_option(call->socket, SOL_SOCKET, SO_REUSEADDR, 1);

	int fault = bind_at(twin, call->family, place_of(call->socket));

	set_option(call->socket, SOL_SOCKET, SO_REUSEADDR, shared);
	return fault ?: fd_take(&twin);
}

static int read_destination(struct net_call *call, struct place *to)
{
	struct sockname *name = &call->name;

	if (!name->size) {
		name->size = call->family == AF_INET ? sizeof name->v4 : sizeof name->v6;
		if (getsockopt(call->socket, SOL_SOCKET, SO_PEERNAME, &name->room, &name->size) < 0)
			return -EDESTADDRREQ;
	}
	if (!sockname_read(name, &to->address, &to->port) || !to->port)
		return -EINVAL;
	if (call->family == AF_INET && name->any.sa_family != AF_INET)
		return -EAFNOSUPPORT;
	if (address_classify(to->address) == ADDRESS_UNSPECIFIED)
		to->address = address_loopback(address_is_v4(to->address));
	return 0;
}

/* That grant cannot be given late, so the call is not held. A client of HTTP/3 needs no hint, as it falls back on TCP.
 */
static int refuse(struct net_call *call, struct place to)
{
	if (to.port != QUIC_PORT)
		warden_deny(call->trap->warden, CAP_HOST, "*");
	return -EACCES;
}

/* Nothing that the command could delay comes between the look at the port and the send. */
static int64_t deliver(struct net_call *call, struct place to, struct datagram datagram)
{
	int owner = ports_udp_owner(call->trap, to.address, to.port);

	if (owner == PORT_OUTSIDER)
		return refuse(call, to);

	/* Not left to the kernel: a firewall rule may forward a port that has no socket. */
	if (owner != PORT_SESSION)
		return owner < 0 ? owner : (int64_t)datagram.data.n;

	struct sockname name = sockname_of(call->family, to.address, to.port);
	OWNED(fd) int twin = open_twin(call);
	int segment = datagram.segment ?: option(call->socket, IPPROTO_UDP, UDP_SEGMENT);

	if (twin < 0)
		return twin;
	if (segment && !set_option(twin, IPPROTO_UDP, UDP_SEGMENT, segment))
		return -errno;
	return or_errno(sendto(twin, datagram.data.at, datagram.data.n, 0, &name.any, name.size));
}

int64_t udp_send(struct net_call *call, struct datagram datagram)
{
	struct place to;
	int fault = read_destination(call, &to);

	if (fault)
		return fault;
	if (to.port == DNS_PORT)
		return dns_send(call, datagram.data);
	if (!inet_is_local(to.address) || lookup_name(call->trap, to.address, &(struct host){0}))
		return refuse(call, to);

	OWNED(fd) int turn = take_turn(call->trap);

	return turn < 0 ? turn : admit(call) ?: deliver(call, to, datagram);
}

int udp_send_to_itself(struct net_call *call, struct bytes data)
{
	OWNED(fd) int turn = take_turn(call->trap);
	int fault = turn < 0 ? turn : admit(call);
	struct place own = place_of(call->socket);

	if (address_classify(own.address) == ADDRESS_UNSPECIFIED)
		own.address = address_loopback(
		        address_is_v4(own.address) ||
		        (call->family == AF_INET6 && !option(call->socket, IPPROTO_IPV6, IPV6_V6ONLY)));
	return fault ?: !inet_is_local(own.address) ? -EACCES : (int)deliver(call, own, (struct datagram){data});
}
