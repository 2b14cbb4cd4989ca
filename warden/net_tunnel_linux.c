/* A connection to a granted host. The command's own socket is connected to a listener that exists
 * for that one connection, and the far end goes to the gate, with a key that only the warden has. */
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
	const struct net_call *call;
	struct timer *hold;
	bool decided;
	int result;
	const char *lacking; /* the address that the name leads to, if that takes a grant of its own */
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
		OWNED(fd) int inner = accept4(listener, &peer.any, &peer.size, SOCK_CLOEXEC | SOCK_NONBLOCK);

		if (inner < 0 && errno != EAGAIN && errno != ECONNABORTED)
			return -errno;
		if (inner >= 0 && is_peer(socket, &peer))
			return fd_take(&inner);
	}
	return -ETIMEDOUT;
}

/* Returns the far end. */
static int join(const struct net_call *call)
{
	struct address address;
	int port = 0;

	sockname_read(&call->name, &address, &port);

	bool v4 = address_is_v4(address);
	struct sockname name =
	        sockname_of(v4 ? AF_INET : AF_INET6, call->host.literal ? address_loopback(v4) : address, 0);
	OWNED(fd) int fd = socket(name.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) < 0 ||
	    bind(fd, &name.any, name.size) < 0 || listen(fd, SOMAXCONN) < 0 ||
	    getsockname(fd, &name.any, &name.size) < 0)
		return -errno;
	sockname_read(&name, &address, &port);
	name = sockname_of(call->family, address, port);

	if (connect(call->socket, &name.any, name.size) < 0 && errno != EINPROGRESS)
		return -errno;
	return accept_from(fd, call->socket);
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

	if (fcntl(passage->call->socket, F_GETFL) & O_NONBLOCK)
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
	passage->lacking = arena_text(passage->trap->arena, result.lacking);
	decide(passage, -errors[result.way]);
}

/* Takes the far end. */
static int ask_gate(struct passage *passage, os_handle inner)
{
	static const struct conn_ops ops = {0};
	const struct network *network = &passage->trap->confinement->network;
	os_handle channel;

	if (!network->key || !ipc_connect(network->gate, &channel, IGNORED)) {
		handle_release(&inner);
		return -ENETDOWN;
	}
	struct loop *loop = loop_new();

	passage->hold = timer_new(loop, on_held, passage);

	struct conn *conn = conn_new(loop, channel, &ops, NULL);
	conn_attach(conn, inner);
	conn_request(conn,
	             MSG(tunnel, .key = network->key, .host = host_text(&passage->call->host, passage->trap->arena)),
	             (struct expect){on_result, on_connecting, passage, GATE_MS});
	while (!passage->decided)
		loop_once(loop);
	conn_free(conn);
	timer_free(passage->hold);
	loop_free(loop);
	return passage->result;
}

/* Leaves the socket as a failed connect does: fit for another try, with no error pending. */
static void disconnect(int socket)
{
	if (connect(socket, &(struct sockaddr){AF_UNSPEC}, sizeof(struct sockaddr)) == 0)
		getsockopt(socket, SOL_SOCKET, SO_ERROR, &(int){0}, &(socklen_t){sizeof(int)});
}

static int64_t open_passage(struct trap *trap, void *arg)
{
	const struct net_call *call = arg;
	struct passage passage = {trap, call};
	int result = join(call);

	if (result >= 0 && (result = ask_gate(&passage, result)) < 0)
		disconnect(call->socket);
	if (!passage.lacking)
		return result;
	if (trap_await(trap,
	               (struct warden_want){CAP_HOST, passage.lacking, .also = host_text(&call->host, trap->arena)}))
		return TRAP_ANSWERED;
	return trap_deny(trap, CAP_HOST, passage.lacking);
}

static bool is_unconnected(int socket)
{
	struct tcp_info info;

	return getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) == 0 &&
	       info.tcpi_state == TCP_CLOSE;
}

int64_t tunnel_connect(struct net_call *call, const struct host *host)
{
	call->host = *host;
	return is_unconnected(call->socket) ? net_offload(call, open_passage) : -EISCONN;
}
