/* Which sockets a command may make, and the calls on them that the warden takes over.
 *
 * A datagram's destination can hide in memory (sendmsg), where no filter sees it. So the warden makes
 * each datagram socket itself and shuts it for sending, which the kernel never undoes. */
#include "warden/net.h"

#include <linux/netlink.h>
#include <netinet/tcp.h>

#include "warden/net_copies.h"
#include "warden/net_udp.h"
#include "warden/warden.h"

#define TYPE_MASK 0xf

static void net_call_release(struct net_call *call)
{
	copies_settle(call->copies, call->socket);
	fd_release(&call->socket);
	fd_release(&call->held);
}

static int option(int socket, int name, int *value)
{
	return getsockopt(socket, SOL_SOCKET, name, value, &(socklen_t){sizeof *value});
}

static int take_socket(struct net_call *call)
{
	struct trap *trap = call->trap;

	call->copies = trap->warden->post->copies;

	int fd = call->socket = call->copies ? copies_find(trap, AT(0)) : trap_descriptor(trap, AT(0));

	if (fd < 0)
		return fd;
	return option(fd, SO_DOMAIN, &call->family) < 0 || option(fd, SO_TYPE, &call->type) < 0 ? -errno : 0;
}

/* The address is the argument `at`, and its size the next. */
static int take_name(struct net_call *call, int at)
{
	call->name.size = (socklen_t)call->trap->args[at + 1];
	if (call->name.size < sizeof call->name.any.sa_family || call->name.size > sizeof call->name.room)
		return -EINVAL;
	return trap_read(call->trap, call->trap->args[at], &call->name.room, call->name.size);
}

int64_t net_bind(struct net_call *call)
{
	return bind(call->socket, &call->name.any, call->name.size) < 0 ? -errno : 0;
}

static void net_call_free(void *call)
{
	net_call_release(call);
	free(call);
}

int64_t net_offload(struct net_call *call, trap_work_fn *work)
{
	struct net_call *copy = memcpy(xalloc(sizeof *copy), call, sizeof *copy);

	copy->trap = NULL;
	call->socket = call->held = -1;
	return trap_offload(call->trap, work, net_call_free, copy);
}

static int64_t connect_blocking(UNUSED struct trap *trap, void *arg)
{
	const struct net_call *call = arg;

	return or_errno(connect(call->socket, &call->name.any, call->name.size));
}

/* On a thread even if the socket is non-blocking: the command can change that at any moment. */
int64_t net_connect(struct net_call *call)
{
	return net_offload(call, connect_blocking);
}

static bool is_inet(const struct net_call *call)
{
	return call->family == AF_INET || call->family == AF_INET6;
}

static bool is_udp(const struct net_call *call)
{
	return is_inet(call) && call->type == SOCK_DGRAM;
}

/* Whether the warden made the socket, and sends for it. */
static bool is_closed_udp(const struct net_call *call)
{
	return is_udp(call) && !call->trap->confinement->network.everything;
}

static int64_t on_bind(struct trap *trap)
{
	OWNED(net_call) struct net_call call = {trap, .socket = -1, .held = -1};
	int fault = take_socket(&call) ?: take_name(&call, 1);

	if (fault)
		return fault == -EISCONN || fault == -EALREADY ? -EINVAL : fault;
	if (call.family == AF_NETLINK)
		return net_bind(&call);
	copies_sweep(call.copies); /* the command may have just closed a socket with that address */
	if (call.family == AF_UNIX)
		return unix_bind(&call);
	if (is_udp(&call))
		return udp_bind(&call);
	return is_inet(&call) ? inet_bind(&call) : -EAFNOSUPPORT;
}

static int64_t on_listen(struct trap *trap)
{
	OWNED(net_call) struct net_call call = {trap, .socket = -1, .held = -1};
	int fault = take_socket(&call);

	if (fault)
		return fault == -EALREADY ? 0 : fault == -EISCONN ? -EINVAL : fault;
	if (call.family == AF_UNIX)
		return listen(call.socket, (int)trap->args[1]) < 0 ? -errno : 0;
	return is_inet(&call) && call.type != SOCK_DGRAM ? inet_listen(&call) : -EOPNOTSUPP;
}

static int64_t on_connect(struct trap *trap)
{
	OWNED(net_call) struct net_call call = {trap, .socket = -1, .held = -1};
	int fault = take_socket(&call) ?: take_name(&call, 1);

	if (fault)
		return fault == -EALREADY ? -EISCONN : fault;
	if (call.name.any.sa_family == AF_UNSPEC && is_closed_udp(&call))
		return udp_disconnect(&call);
	if (call.family == AF_NETLINK || call.name.any.sa_family == AF_UNSPEC) /* the latter disconnects */
		return net_connect(&call);
	if (call.family == AF_UNIX)
		return unix_connect(&call);
	return is_inet(&call) ? inet_connect(&call) : -EAFNOSUPPORT;
}

/* Continuing is safe whatever the descriptor has become: no socket here can send to a new address. */
static int64_t on_send(struct trap *trap)
{
	OWNED(net_call) struct net_call call = {trap, .socket = -1, .held = -1};

	if (take_socket(&call) || call.type != SOCK_DGRAM)
		return TRAP_CONTINUE;
	if (call.family == AF_UNIX && trap->number == SYS_sendto && ARG(4))
		return take_name(&call, 4) ? TRAP_CONTINUE : unix_sendto(&call);
	return is_closed_udp(&call) ? udp_write(&call) : TRAP_CONTINUE;
}

static int64_t on_receive(struct trap *trap)
{
	OWNED(net_call) struct net_call call = {trap, .socket = -1, .held = -1};

	return take_socket(&call) == 0 && is_udp(&call) ? udp_read(&call) : TRAP_CONTINUE;
}

/* A UDP socket's filter is the warden's. libudev puts one on its netlink socket. */
static int64_t on_attach_filter(struct trap *trap)
{
	OWNED(net_call) struct net_call call = {trap, .socket = -1, .held = -1};
	struct sock_fprog program;
	int fault = take_socket(&call);

	if (fault || (fault = is_udp(&call) ? -EPERM : trap_read(trap, ARG(3), &program, sizeof program)))
		return fault;

	uint64_t address = (uintptr_t)program.filter;
	size_t size = program.len * sizeof *program.filter;

	program.filter = arena_alloc(trap->arena, size + 1);
	if ((fault = trap_read(trap, address, program.filter, size)))
		return fault;
	return or_errno(setsockopt(call.socket, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program));
}

/* Takes the socket. Its copy is kept only once the caller has it, or it would seem closed. */
static int64_t give_socket(struct trap *trap, int socket, int number)
{
	OWNED(fd) int fd = socket;
	bool close_on_exec = ARG(1) & SOCK_CLOEXEC;

	if (!trap->warden->post->copies)
		return trap_give_as(trap, fd_take(&fd), number, close_on_exec);

	int given = copies_have_room(trap) ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
	int64_t result = given < 0 ? -EMFILE : trap_give_as(trap, given, number, close_on_exec);

	if (result == TRAP_ANSWERED)
		copies_keep(trap, fd_take(&fd));
	return result;
}

static int64_t on_socket(struct trap *trap)
{
	int fd = socket((int)ARG(0), (int)ARG(1) | SOCK_CLOEXEC, (int)ARG(2));

	return fd < 0 ? -errno : give_socket(trap, fd, -1);
}

static int64_t on_datagram_socket(struct trap *trap)
{
	bool is_unix = (int)ARG(0) == AF_UNIX;
	OWNED(fd) int fd = socket((int)ARG(0), (int)ARG(1) | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;

	/* An unconnected UDP socket says ENOTCONN, and is shut all the same. */
	if ((shutdown(fd, SHUT_WR) < 0 && errno != ENOTCONN) || (!is_unix && !udp_deafen(fd)))
		return -EACCES;
	return give_socket(trap, fd_take(&fd),
	                   is_unix ? -1 : trap_spare_number(trap, UDP_FIRST_DESCRIPTOR, UDP_DESCRIPTORS));
}

/* A sequenced-packet pair keeps message boundaries as well, and ignores any address. */
static int64_t on_datagram_pair(struct trap *trap)
{
	int flags = (int)trap->args[1] & ~TYPE_MASK, ends[2], given[2] = {-1, -1};
	int fault = trap_write(trap, trap->args[3], given, sizeof given);

	if (fault)
		return fault;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, (int)trap->args[2], ends) < 0)
		return -errno;
	for (int i = 0; i < 2; i++) {
		OWNED(fd) int end = ends[i];

		given[i] = trap_add(trap, end, flags & SOCK_CLOEXEC);
		fault = given[i] < 0 ? given[i] : fault;
	}
	return fault ? fault : trap_write(trap, trap->args[3], given, sizeof given);
}

/* clang-format off */
#define HAS(index, flag) {index, flag, flag}
#define TYPE(type) {1, TYPE_MASK, type}
#define CLOSED .without = TRAIT_ALL_NETWORK

#define SOCKET(traits, ...) \
	{__NR_socket, on_socket, .when = {__VA_ARGS__}, .with = (traits) | TRAIT_COPIES}, \
	{__NR_socket, .when = {__VA_ARGS__}, .with = (traits)}

#define INET_SOCKETS(family) \
	{__NR_socket, .error = EPERM, .when = {ARG_IS(0, family), TYPE(SOCK_RAW)}}, \
	{__NR_socket, .error = EPERM, .when = {ARG_IS(0, family), TYPE(SOCK_PACKET)}}, \
	SOCKET(TRAIT_ALL_NETWORK, ARG_IS(0, family)), \
	SOCKET(0, ARG_IS(0, family), TYPE(SOCK_STREAM), ARG_IS(2, 0)), \
	SOCKET(0, ARG_IS(0, family), TYPE(SOCK_STREAM), ARG_IS(2, IPPROTO_TCP)), \
	{__NR_socket, on_datagram_socket, .when = {ARG_IS(0, family), TYPE(SOCK_DGRAM), ARG_IS(2, 0)}}, \
	{__NR_socket, on_datagram_socket, .when = {ARG_IS(0, family), TYPE(SOCK_DGRAM), ARG_IS(2, IPPROTO_UDP)}}, \
	{__NR_socket, .error = EPROTONOSUPPORT, .when = {ARG_IS(0, family)}}

#define ON_UDP(call, handle) \
	{call, handle, .when = {{0, UINT32_MAX & ~(UDP_DESCRIPTORS - 1U), UDP_FIRST_DESCRIPTOR}}, CLOSED}
#define NO_OPTION(level, name) {__NR_setsockopt, .error = EPERM, .when = {ARG_IS(1, level), ARG_IS(2, name)}, CLOSED}

static const struct call_rule rules[] = {
	SOCKET(0, ARG_IS(0, AF_UNIX), TYPE(SOCK_STREAM)),
	SOCKET(0, ARG_IS(0, AF_UNIX), TYPE(SOCK_SEQPACKET)),
	{__NR_socket, on_datagram_socket, .when = {ARG_IS(0, AF_UNIX), TYPE(SOCK_DGRAM)}},
	INET_SOCKETS(AF_INET),
	INET_SOCKETS(AF_INET6),

	/* Without privilege, these three only ask the kernel about interfaces, sockets and devices. */
	SOCKET(0, ARG_IS(0, AF_NETLINK), ARG_IS(2, NETLINK_ROUTE)),
	SOCKET(0, ARG_IS(0, AF_NETLINK), ARG_IS(2, NETLINK_SOCK_DIAG)),
	SOCKET(0, ARG_IS(0, AF_NETLINK), ARG_IS(2, NETLINK_KOBJECT_UEVENT)),
	{__NR_socket, .error = EAFNOSUPPORT},

	{__NR_socketpair, .when = {ARG_IS(0, AF_UNIX), TYPE(SOCK_STREAM)}},
	{__NR_socketpair, .when = {ARG_IS(0, AF_UNIX), TYPE(SOCK_SEQPACKET)}},
	{__NR_socketpair, on_datagram_pair, .when = {ARG_IS(0, AF_UNIX), TYPE(SOCK_DGRAM)}},
	{__NR_socketpair, .error = EOPNOTSUPP},

	{__NR_bind, on_bind},
	{__NR_listen, on_listen},
	{__NR_connect, on_connect},

	/* TCP Fast Open connects without connect, or long after it was checked. */
	NO_OPTION(IPPROTO_TCP, TCP_FASTOPEN_CONNECT),
	{__NR_sendto, .error = EOPNOTSUPP, .when = {HAS(3, MSG_FASTOPEN)}, CLOSED},
	{__NR_sendmsg, .error = EOPNOTSUPP, .when = {HAS(2, MSG_FASTOPEN)}, CLOSED},
	{__NR_sendmmsg, .error = EOPNOTSUPP, .when = {HAS(3, MSG_FASTOPEN)}, CLOSED},

	ON_UDP(__NR_sendto, on_send), {__NR_sendto, .when = {{4, UINT64_MAX, 0}}}, {__NR_sendto, on_send},
	ON_UDP(__NR_sendmsg, on_send), {__NR_sendmsg},
	ON_UDP(__NR_sendmmsg, on_send), {__NR_sendmmsg},
	ON_UDP(__NR_write, on_send), {__NR_write},
	ON_UDP(__NR_writev, on_send), {__NR_writev},
	ON_UDP(__NR_recvfrom, on_receive), {__NR_recvfrom},
	ON_UDP(__NR_recvmsg, on_receive), {__NR_recvmsg},

	{__NR_setsockopt, on_attach_filter, .when = {ARG_IS(1, SOL_SOCKET), ARG_IS(2, SO_ATTACH_FILTER)}, CLOSED},
	NO_OPTION(SOL_SOCKET, SO_ATTACH_BPF),
	NO_OPTION(SOL_SOCKET, SO_DETACH_FILTER),

	/* These steer a packet for the loopback onto a wire. */
	NO_OPTION(SOL_SOCKET, SO_BINDTODEVICE),
	NO_OPTION(SOL_SOCKET, SO_BINDTOIFINDEX),
	NO_OPTION(IPPROTO_IP, IP_OPTIONS),
	NO_OPTION(IPPROTO_IPV6, IPV6_RTHDR),
	NO_OPTION(IPPROTO_IPV6, IPV6_2292PKTOPTIONS),

	/* The kernel announces a group that is joined. */
	NO_OPTION(IPPROTO_IP, IP_ADD_MEMBERSHIP),
	NO_OPTION(IPPROTO_IP, IP_ADD_SOURCE_MEMBERSHIP),
	NO_OPTION(IPPROTO_IP, MCAST_JOIN_GROUP),
	NO_OPTION(IPPROTO_IP, MCAST_JOIN_SOURCE_GROUP),
	NO_OPTION(IPPROTO_IPV6, IPV6_ADD_MEMBERSHIP),
	NO_OPTION(IPPROTO_IPV6, MCAST_JOIN_GROUP),
	NO_OPTION(IPPROTO_IPV6, MCAST_JOIN_SOURCE_GROUP),
	{__NR_setsockopt},
};
/* clang-format on */

const struct call_rules net_rules = {rules, countof(rules)};
