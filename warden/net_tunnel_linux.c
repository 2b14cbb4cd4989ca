/* A connection to a granted host. The command's own socket is connected to a listener that exists
 * for that one connection, and the far end goes to the gate, with a key that only the warden has. */
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>

#include "common/os/ipc.h"
#include "proto/conn.h"
#include "warden/net_call.h"

#define JOIN_MS 5000
#define GATE_MS 60000

/* A non-blocking caller is held this long for the remote host's answer. After that it is told that it
 * is connected, so that its own timeout applies, and a later failure reaches it as a reset. */
#define HOLD_MS 250

struct passage {
	struct trap *trap;
	os_handle socket;
	int family;
	struct address address;
	struct host host;
	struct loop *loop;
	struct timer *hold;
	bool decided;
	int result;
};

static bool is_peer(int socket, const struct sockname *peer)
{
	struct sockname own = {.size = sizeof own.room};
	struct address a, b;
	int port_a, port_b;

	return getsockname(socket, &own.any, &own.size) == 0 && sockname_read(&own, &a, &port_a) &&
	       sockname_read(peer, &b, &port_b) && address_equal(a, b) && port_a == port_b;
}

/* Any local process can find the listener in the moment that it exists; only the command is accepted. */
static int accept_from(int listener, int socket)
{
	int64_t deadline = clock_ms() + JOIN_MS;

	while (clock_ms() < deadline && poll(&(struct pollfd){listener, POLLIN}, 1, JOIN_MS) == 1) {
		struct sockname peer = {.size = sizeof peer.room};
		os_handle inner = accept4(listener, &peer.any, &peer.size, SOCK_CLOEXEC | SOCK_NONBLOCK);

		if (inner < 0 && errno != EAGAIN && errno != ECONNABORTED)
			return -errno;
		if (inner >= 0 && is_peer(socket, &peer))
			return (int)inner;
		handle_release(&inner);
	}
	return -ETIMEDOUT;
}

/* Returns the far end. */
static int join(const struct passage *passage)
{
	bool v4 = address_is_v4(passage->address);
	struct address address = passage->host.literal ? address_loopback(v4) : passage->address;
	struct sockname name = sockname_of(v4 ? AF_INET : AF_INET6, address, 0);
	OWNED(handle) os_handle listener = socket(name.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	int fd = (int)listener, port = 0;

	if (fd < 0 || setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) < 0 ||
	    bind(fd, &name.any, name.size) < 0 || listen(fd, SOMAXCONN) < 0 ||
	    getsockname(fd, &name.any, &name.size) < 0)
		return -errno;
	sockname_read(&name, &address, &port);
	name = sockname_of(passage->family, address, port);

	if (connect((int)passage->socket, &name.any, name.size) < 0 && errno != EINPROGRESS)
		return -errno;
	return accept_from(fd, (int)passage->socket);
}

static void decide(struct passage *passage, int result)
{
	if (!passage->decided)
		passage->result = result;
	passage->decided = true;
}

static void on_held(void *passage)
{
	decide(passage, 0);
}

static void on_connecting(void *arg, UNUSED struct frame *event)
{
	struct passage *passage = arg;

	if (fcntl((int)passage->socket, F_GETFL) & O_NONBLOCK)
		timer_set(passage->hold, HOLD_MS);
}

static void on_result(void *arg, struct frame *response, const struct err *err)
{
	static const int errors[] = {[WAY_UNREACHABLE] = EHOSTUNREACH,
	                             [WAY_REFUSED] = ECONNREFUSED,
	                             [WAY_TIMED_OUT] = ETIMEDOUT,
	                             [WAY_FORBIDDEN] = EACCES,
	                             [WAY_OPEN] = 0};
	OWNED(arena) struct arena arena = {0};
	struct passage *passage = arg;
	struct tunnel_result result;

	if (err || !MSG_READ(response->message, tunnel_result, &result, &arena, IGNORED)) {
		decide(passage, err && err->code == ERR_LIMIT ? -ENOBUFS : -ENETDOWN);
		return;
	}
	if (result.lacking)
		trap_deny(passage->trap, CAP_HOST, result.lacking);
	decide(passage, -errors[result.way]);
}

/* Takes the far end. */
static int ask_gate(struct passage *passage, os_handle inner)
{
	static const struct conn_ops ops = {0};
	OWNED(arena) struct arena arena = {0};
	const struct network *network = &passage->trap->confinement->network;
	os_handle channel;
	struct err err;

	if (!network->gate || !ipc_connect(network->gate, &channel, &err)) {
		handle_release(&inner);
		return -ENETDOWN;
	}
	passage->loop = loop_new();
	passage->hold = timer_new(passage->loop, on_held, passage);

	struct conn *conn = conn_new(passage->loop, channel, &ops, NULL);
	conn_attach(conn, inner);
	conn_request(conn, MSG(tunnel, .key = network->key, .host = host_text(&passage->host, &arena)),
	             (struct expect){on_result, on_connecting, passage, GATE_MS});
	while (!passage->decided)
		loop_once(passage->loop);
	conn_free(conn);
	timer_free(passage->hold);
	loop_free(passage->loop);
	return passage->result;
}

/* Leaves the socket as a failed connect does: fit for another try, with no error pending. */
static void disconnect(int socket)
{
	if (connect(socket, &(struct sockaddr){AF_UNSPEC}, sizeof(struct sockaddr)) == 0)
		getsockopt(socket, SOL_SOCKET, SO_ERROR, &(int){0}, &(socklen_t){sizeof(int)});
}

static void passage_free(void *arg)
{
	OWNED(mem) struct passage *passage = arg;

	handle_release(&passage->socket);
}

static int64_t open_passage(struct trap *trap, void *arg)
{
	struct passage *passage = arg;
	int result = join(passage);

	passage->trap = trap;
	if (result >= 0 && (result = ask_gate(passage, result)) < 0)
		disconnect((int)passage->socket);
	return result;
}

static bool is_unconnected(int socket)
{
	struct tcp_info info;

	return getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) == 0 &&
	       info.tcpi_state == TCP_CLOSE;
}

int64_t tunnel_connect(struct net_call *call, struct address address, const struct host *host)
{
	if (!is_unconnected((int)call->socket))
		return -EISCONN;

	struct passage *passage = xalloc(sizeof *passage);
	*passage = (struct passage){.socket = call->socket, .family = call->family, .address = address, .host = *host};
	call->socket = NO_HANDLE;
	return trap_offload(call->trap, open_passage, passage_free, passage);
}
