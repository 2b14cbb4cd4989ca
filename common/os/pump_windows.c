#include "common/os/pump_windows.h"

#include "common/os/stream.h"

#define CHUNK_SIZE (64 * KIB)

struct pump {
	SOCKET socket;
	struct watch *watch;
	struct stream *pipe;
	struct buf held; /* from the pipe, for the socket */
	loop_fn *ended;
	void *arg;
};

static void end(void *arg)
{
	OWNED(mem) struct pump *pump = arg;

	watch_free(pump->watch);
	closesocket(pump->socket);
	stream_free(pump->pipe);
	buf_release(&pump->held);
	if (pump->ended)
		pump->ended(pump->arg);
}

/* A side is not read while the other has yet to take what it sent, so its end is seen only after that. */
static void throttle(void *arg)
{
	struct pump *pump = arg;

	stream_pause(pump->pipe, pump->held.n > 0);
	watch_set(pump->watch, (stream_backlog(pump->pipe) ? 0 : WATCH_READ) | (pump->held.n ? WATCH_WRITE : 0));
}

/* A peer that has stopped reading may still have an answer on its way, so a failure only drops the bytes. */
static void send_held(struct pump *pump)
{
	int n = send(pump->socket, pump->held.at, (int)pump->held.n, 0);

	buf_drop(&pump->held, n >= 0 ? (size_t)n : WSAGetLastError() == WSAEWOULDBLOCK ? 0 : pump->held.n);
}

static void on_pipe_data(void *arg, struct bytes bytes)
{
	struct pump *pump = arg;

	buf_add(&pump->held, bytes.at, bytes.n);
	send_held(pump);
	throttle(pump);
}

static void on_socket_ready(void *arg, UNUSED os_handle socket, int ready)
{
	struct pump *pump = arg;
	char chunk[CHUNK_SIZE];

	if ((ready & WATCH_WRITE) && pump->held.n)
		send_held(pump);
	if (ready & WATCH_READ) {
		int n = recv(pump->socket, chunk, sizeof(chunk), 0);

		if (n == 0 || (n < 0 && WSAGetLastError() != WSAEWOULDBLOCK)) {
			end(pump);
			return;
		}
		if (n > 0)
			stream_write(pump->pipe, (struct bytes){chunk, (size_t)n});
	}
	throttle(pump);
}

void pump_start(struct loop *loop, SOCKET socket, os_handle pipe, loop_fn *ended, void *arg)
{
	static const struct stream_ops ops = {on_pipe_data, throttle, end};
	struct pump *pump = xalloc(sizeof(*pump));

	*pump = (struct pump){socket, watch_new(loop, (os_handle)socket, on_socket_ready, pump),
	                      stream_new(loop, pipe, &ops, pump), .ended = ended, .arg = arg};
	setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, (const char *)&(BOOL){TRUE}, sizeof(BOOL));
	throttle(pump);
}
