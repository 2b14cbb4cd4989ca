/* The server's connections to hands, and the audit log: `waldo serve` opens both for it. */
#include "common/os/ipc.h"
#include "web/routes.h"

static void on_door(void *arg, struct frame *response, const struct err *failure)
{
	OWNED(arena) struct arena arena = {0};
	struct exchange *exchange = arg;
	struct web_door door;
	os_handle channel;
	struct err err;

	if (response && MSG_READ(response->message, web_door, &door, &arena, &err) &&
	    ((channel = frame_take(response, 0)) != NO_HANDLE || ipc_connect(door.socket, &channel, &err)))
		exchange->dialled(exchange, channel, door.token);
	else
		reply_failure(exchange, response ? &err : failure);
}

void uplink_dial(struct exchange *exchange, dialled_fn *dialled)
{
	exchange->dialled = dialled;
	conn_request(exchange->server->parent, MSG(web_dial), (struct expect){.done = on_door, .arg = exchange});
}

static void on_closed(void *arg, UNUSED const struct err *why)
{
	struct server *server = arg;

	conn_free(server->hands);
	server->hands = NULL;
	json_array_clear(server->held);
}

/* Another request may have been quicker. */
static void on_dialled(struct exchange *exchange, os_handle channel, const char *token)
{
	static const struct conn_ops ops = {.closed = on_closed};
	struct server *server = exchange->server;

	if (server->hands) {
		handle_release(&channel);
	} else {
		server->hands = conn_new(server->loop, channel, &ops, server);
		conn_request(server->hands, MSG(hello, PROTOCOL_VERSION, token), (struct expect){0});
	}
	with_hands(exchange, exchange->next);
}

void with_hands(struct exchange *exchange, handler_fn *next)
{
	exchange->next = next;
	exchange->peer = exchange->server->hands;
	if (!exchange->peer)
		uplink_dial(exchange, on_dialled);
	else
		find_workspace(exchange);
}

static void on_audit(struct exchange *exchange, json_t *answer)
{
	reply_bytes(exchange, STATUS_OK, "application/json", bytes_of(json_text_at(answer, "text")));
}

void get_audit(struct exchange *exchange)
{
	exchange_ask(exchange,
	             MSG(web_audit, false, json_text_at(exchange->values, "session"),
	                 number_at(exchange->values, "limit"), REPLY_MAX_BYTES),
	             on_audit, NULL);
}

void get_audit_verdict(struct exchange *exchange)
{
	exchange_ask(exchange, MSG(web_audit, .verify = true), on_audit, NULL);
}
