/* The server's connections to hands. */
#include "client/client.h"
#include "common/os/file.h"
#include "common/os/ipc.h"
#include "web/server.h"

/* The client waits on a loop of its own, so this may be called from one of the server's callbacks. */
static bool start_pair(const struct paths *paths, struct err *err)
{
	OWNED(client) struct client client = {0};

	return client_connect(&client, paths, err);
}

struct conn *uplink_open(const struct server *server, const struct conn_ops *ops, void *arg, struct err *err)
{
	const struct paths *paths = server->paths;
	OWNED(buf) struct buf token = {0};
	os_handle channel;

	if (!ipc_connect(paths->control, &channel, err) &&
	    !(start_pair(paths, err) && ipc_connect(paths->control, &channel, err)))
		return NULL;
	if (!file_read(paths->token, KIB, &token, err)) {
		handle_release(&channel);
		err->code = ERR_UNAVAILABLE;
		return NULL;
	}
	buf_truncate(&token, strcspn(buf_text(&token), "\r\n"));

	struct conn *conn = conn_new(server->loop, channel, ops, arg);

	conn_request(conn, MSG(hello, PROTOCOL_VERSION, buf_text(&token)), (struct expect){0});
	return conn;
}

static void on_closed(void *arg, UNUSED const struct err *why)
{
	struct server *server = arg;

	conn_free(server->hands);
	server->hands = NULL;
	json_array_clear(server->held);
}

struct conn *server_hands(struct server *server, struct err *err)
{
	static const struct conn_ops ops = {.closed = on_closed};

	if (!server->hands)
		server->hands = uplink_open(server, &ops, server, err);
	return server->hands;
}
