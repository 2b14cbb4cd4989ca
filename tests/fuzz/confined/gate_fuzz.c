/* What reaches the gate's socket. A pass exists and the seeds hold its key, but its list of hosts is
 * empty, so nothing is ever resolved or connected to. */
#include <sys/socket.h>

#include "common/os/ipc.h"
#include "confined/gate/server.h"
#include "proto/conn.h"

#define KEY "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void on_closed(void *closed)
{
	*(bool *)closed = true;
}

static void on_reply(UNUSED void *arg, UNUSED struct bytes bytes)
{
}

/* Sends the bytes with one socket, and waits until the gate has hung up. */
static void visit(struct loop *loop, struct server *server, struct bytes bytes)
{
	os_handle ends[2], inner[2];
	bool closed = false;
	struct err err;

	if (!ipc_pair(ends, &err) || !ipc_pair(inner, &err))
		abort();
	server_accept(server, ends[0], 0);

	struct stream *stream = stream_new(loop, ends[1], &(struct stream_ops){on_reply, .closed = on_closed}, &closed);
	stream_give(stream, inner[0]);
	stream_write(stream, bytes);
	shutdown((int)ends[1], SHUT_WR);
	while (!closed)
		loop_once(loop);
	stream_free(stream);
	handle_release(&inner[1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	os_handle ends[2];
	struct err err;

	if (size == 0 || !ipc_pair(ends, &err))
		return 0;

	struct conn_ops ops = {0};
	struct loop *loop = loop_new();
	struct server *server = server_new(loop, ends[0], NULL);
	struct conn *hands = conn_new(loop, ends[1], &ops, NULL);

	if (!conn_call(hands, MSG(admit, .pass = 1, .key = KEY), NULL, NULL, NULL, &err))
		abort();
	visit(loop, server, (struct bytes){(const char *)data, size});
	if (!conn_call(hands, MSG(ping), NULL, NULL, NULL, &err))
		abort();
	server_free(server);
	conn_free(hands);
	loop_free(loop);
	return 0;
}
