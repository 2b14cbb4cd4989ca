/* The WebSocket /v1/events. Each follower has a connection to hands of its own, which is not read while
 * the follower does not read: hands then keeps its place in the stored events, and nothing piles up. */
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <sodium.h>

#include "web/routes.h"
#include "web/sha1.h"
#include "web/websocket.h"

#define MAX_FOLLOWERS 32
#define CONGESTED_BYTES (256 * KIB)
#define PARTING_MS 5000
#define WATCH_REST_MS 150 /* after one change is told, so that a burst of them is told as two */
#define NONCE_BYTES 16
#define HANDSHAKE_SUFFIX "258EAFA5-E914-47DA-95CA-C5AB0DC85B11" /* RFC 6455, section 1.3 */

struct follower {
	struct server *server;
	struct evhttp_connection *connection;
	struct bufferevent *stream;
	struct websocket websocket;
	struct timer *parting; /* ends it, outside any callback of its own */

	struct conn *hands;
	int64_t subscription;
	char *workspace, *session; /* as the client named them */
	int64_t after;

	struct timer *resting;
	int64_t watch, seen;
	struct follower *next;
};

static void drop(void *arg)
{
	OWNED(mem) struct follower *follower = arg;

	UNLINK(follower->server->followers, follower);
	conn_forget(follower->hands, follower->subscription);
	conn_forget(follower->hands, follower->watch);
	conn_free(follower->hands);
	websocket_release(&follower->websocket);
	evhttp_connection_free(follower->connection);
	timer_free(follower->parting);
	timer_free(follower->resting);
	free(follower->workspace);
	free(follower->session);
}

/* After anything was written, or has left. */
static void settle(struct follower *follower)
{
	size_t unsent = evbuffer_get_length(follower->websocket.out);
	bool over = websocket_is_over(&follower->websocket), congested = unsent > CONGESTED_BYTES;

	conn_pause(follower->hands, over || congested);
	(over || congested ? bufferevent_disable : bufferevent_enable)(follower->stream, EV_READ);
	if (over && (!unsent || !timer_pending(follower->parting)))
		timer_set(follower->parting, unsent ? PARTING_MS : 0);
}

static void send_json(struct follower *follower, json_t *json)
{
	websocket_send(&follower->websocket, json);
	json_decref(json);
	settle(follower);
}

static void send_failure(struct follower *follower, const struct err *err)
{
	json_t *failure = failure_to_json(err->code, err->text);

	json_object_set_new(failure, "type", json_string("error"));
	send_json(follower, failure);
}

static void on_event(void *arg, struct frame *event)
{
	struct follower *follower = arg;

	send_json(follower, event_to_json(event, follower->session));
}

static void on_unsubscribed(void *arg, UNUSED struct frame *response, const struct err *failure)
{
	if (failure && failure->code != ERR_CLOSED)
		send_failure(arg, failure);
}

static void on_hands_closed(void *arg, UNUSED const struct err *why)
{
	struct follower *follower = arg;

	websocket_close(&follower->websocket, CLOSE_FAULT, "waldo-hands has gone; reconnect");
	settle(follower);
}

static void subscribe_if_ours(void *arg, struct frame *response, const struct err *failure)
{
	struct follower *follower = arg;
	OWNED(json) json_t *listing = response ? message_to_json(response->message) : NULL;
	struct err err;

	if (listing && own_session(follower->server, follower->workspace ?: follower->server->session.workspace,
	                           listing, follower->session, &err))
		follower->subscription =
		        conn_request(follower->hands, MSG(subscribe, follower->session, follower->after),
		                     (struct expect){on_unsubscribed, on_event, follower});
	else
		on_unsubscribed(follower, NULL, failure ?: &err);
}

static void subscribe(struct follower *follower, const json_t *request)
{
	struct sessions listing = sessions_of(follower->server, follower->workspace);

	conn_forget(follower->hands, follower->subscription);
	listing.id = json_text_at(request, "session");
	free(follower->session);
	follower->session = xstrdup(json_text_at(request, "session"));
	follower->after = number_at(request, "after");
	follower->subscription = conn_request(follower->hands, MSG_OF(sessions, &listing),
	                                      (struct expect){.done = subscribe_if_ours, .arg = follower});
}

static void on_changed(void *arg, struct frame *response, UNUSED const struct err *failure)
{
	OWNED(arena) struct arena arena = {0};
	struct follower *follower = arg;
	struct changed changed;

	if (!response || !MSG_READ(response->message, changed, &changed, &arena, IGNORED))
		return;
	follower->seen = changed.count;
	timer_set(follower->resting, WATCH_REST_MS);
	send_json(follower, xchecked(json_pack("{ss}", "type", "changed")));
}

static void watch(void *arg)
{
	struct follower *follower = arg;

	follower->watch = conn_request(follower->hands, MSG(watch, follower->seen),
	                               (struct expect){.done = on_changed, .arg = follower});
}

static void on_message(void *arg, struct bytes text)
{
	struct follower *follower = arg;
	struct err err;
	OWNED(json) json_t *request = subscription_parse(text, &err);

	if (!guard_rate_allows(&follower->server->guard, true, clock_ms()))
		websocket_close(&follower->websocket, CLOSE_POLICY, "too many messages");
	else if (request)
		subscribe(follower, request);
	else
		send_failure(follower, &err);
}

static void on_readable(UNUSED struct bufferevent *stream, void *arg)
{
	struct follower *follower = arg;

	websocket_receive(&follower->websocket);
	settle(follower);
}

static void on_written(UNUSED struct bufferevent *stream, void *follower)
{
	settle(follower);
}

static void on_broken(UNUSED struct bufferevent *stream, UNUSED short what, void *follower)
{
	drop(follower);
}

static bool lists(struct exchange *exchange, const char *header, const char *item)
{
	return str_eq(header_item(exchange_header(exchange, header), item, &exchange->arena), "");
}

static bool is_handshake(struct exchange *exchange)
{
	struct bytes key = bytes_of(exchange_header(exchange, "Sec-WebSocket-Key"));
	uint8_t nonce[NONCE_BYTES];
	size_t n = 0;

	return lists(exchange, "Upgrade", "websocket") && lists(exchange, "Connection", "upgrade") &&
	       str_eq(exchange_header(exchange, "Sec-WebSocket-Version"), "13") && key.n &&
	       sodium_base642bin(nonce, sizeof(nonce), key.at, key.n, NULL, &n, NULL, sodium_base64_VARIANT_ORIGINAL) ==
	               0 &&
	       n == sizeof(nonce);
}

static void accept_handshake(struct exchange *exchange, struct evbuffer *out)
{
	const char *key = exchange_header(exchange, "Sec-WebSocket-Key");
	uint8_t digest[SHA1_BYTES];

	handshake_sha1(bytes_of(arena_format(&exchange->arena, "%s" HANDSHAKE_SUFFIX, key)), digest);
	evbuffer_add_printf(out,
	                    "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
	                    "Sec-WebSocket-Accept: %s\r\n%s\r\n",
	                    arena_base64(&exchange->arena, (struct bytes){(const char *)digest, sizeof(digest)}),
	                    lists(exchange, "Sec-WebSocket-Protocol", SOCKET_PROTOCOL)
	                            ? "Sec-WebSocket-Protocol: " SOCKET_PROTOCOL "\r\n"
	                            : "");
}

/* The request is never answered through libevent, which frees it with the connection. */
static void take_over(struct exchange *exchange, os_handle channel, const char *token)
{
	static const struct conn_ops ops = {.closed = on_hands_closed};
	struct evhttp_connection *connection = evhttp_request_get_connection(exchange->request);
	struct server *server = exchange->server;
	const char *workspace = json_text_at(exchange->values, "workspace");
	int count = 0;

	EACH_LINKED (other, server->followers)
		count++;
	/* With no connection the client has left meanwhile, and the reply only frees the request. */
	if (!connection || count == MAX_FOLLOWERS) {
		handle_release(&channel);
		reply_failure(exchange, &(struct err){ERR_LIMIT, "32 WebSockets are open already; close one"});
		return;
	}

	struct follower *follower = xalloc(sizeof(*follower));
	struct bufferevent *stream = evhttp_connection_get_bufferevent(connection);

	*follower =
	        (struct follower){server,
	                          connection,
	                          stream,
	                          {bufferevent_get_input(stream), bufferevent_get_output(stream), on_message, follower},
	                          timer_new(server->loop, drop, follower),
	                          conn_new(server->loop, channel, &ops, follower)};
	follower->workspace = workspace ? xstrdup(workspace) : NULL;
	follower->resting = timer_new(server->loop, watch, follower);
	follower->seen = -1; /* so the first is told at once */
	LINK(server->followers, follower);
	conn_request(follower->hands, MSG(hello, PROTOCOL_VERSION, token), (struct expect){0});
	websocket_open(&follower->websocket);
	accept_handshake(exchange, follower->websocket.out);
	bufferevent_setcb(stream, on_readable, on_written, on_broken, follower);
	bufferevent_set_timeouts(stream, NULL, NULL);
	bufferevent_enable(stream, EV_WRITE);
	if (json_text_at(exchange->values, "session"))
		subscribe(follower, exchange->values);
	if (flag_at(exchange->values, "watch"))
		watch(follower);
	exchange_free(exchange);
	on_readable(stream, follower);
}

void get_events(struct exchange *exchange)
{
	if (!exchange_header(exchange, "Upgrade")) {
		with_hands(exchange, get_messages);
	} else if (is_handshake(exchange)) {
		uplink_dial(exchange, take_over);
	} else {
		exchange_set_header(exchange, "Upgrade", "websocket");
		exchange_set_header(exchange, "Sec-WebSocket-Version", "13");
		reply_refusal(exchange, STATUS_UPGRADE_REQUIRED, ERR_INVALID,
		              "this path takes a WebSocket, version 13");
	}
}

void server_drop_followers(struct server *server)
{
	EACH_LINKED (follower, server->followers) {
		websocket_close(&follower->websocket, CLOSE_GOING_AWAY, "the server is stopping");
		evbuffer_unfreeze(follower->websocket.out, true);
		evbuffer_write(follower->websocket.out, bufferevent_getfd(follower->stream));
		drop(follower);
	}
}
