/* The listening socket, and the limits on connections. */
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>

#include "web/server.h"

#define MAX_CONNECTIONS 128
#define HEADERS_MAX_BYTES (32 * KIB) /* a browser sends the cookies of every server on this host */
#define BUFFERED_MAX_BYTES (16 * MIB)
#define STRANGERS_MAX_BYTES (4 * BUFFERED_MAX_BYTES)
#define PATIENCE_SECONDS 30
#define EVERY_METHOD UINT16_MAX

struct visitor {
	struct server *server;
	struct bufferevent *stream;
	struct evhttp_connection *connection;
	bool trusted;
	size_t received;
	struct visitor *next; /* the one that came before */
};

static void on_received(UNUSED struct evbuffer *input, const struct evbuffer_cb_info *change, void *arg)
{
	struct visitor *visitor = arg;

	visitor->received += change->n_added;

	/* To set it again would put it off for as long as data kept coming. */
	if (!visitor->trusted && visitor->received > STRANGERS_MAX_BYTES / MAX_CONNECTIONS &&
	    !timer_pending(visitor->server->crowded))
		timer_set(visitor->server->crowded, 0);
}

/* libevent takes in a whole body before its secret can be checked, so strangers share one allowance. */
static void shed_load(void *arg)
{
	const struct server *server = arg;
	const struct visitor *largest = NULL;
	size_t total = 0;

	EACH_LINKED (visitor, server->visitors) {
		total += visitor->trusted ? 0 : visitor->received;
		if (!visitor->trusted && visitor->received > (largest ? largest->received : 0))
			largest = visitor;
	}
	if (largest && total > STRANGERS_MAX_BYTES)
		evhttp_connection_free(largest->connection);
}

static void forget(UNUSED struct evhttp_connection *connection, void *arg)
{
	OWNED(mem) struct visitor *visitor = arg;

	if (visitor->connection)
		evbuffer_remove_cb(bufferevent_get_input(visitor->stream), on_received, visitor);
	UNLINK(visitor->server->visitors, visitor);
}

/* The oldest stranger goes, so that idle connections cannot keep the user out. */
static void make_room(struct server *server)
{
	struct evhttp_connection *oldest = NULL;
	int count = 0;

	EACH_LINKED (visitor, server->visitors) {
		count += visitor->connection != NULL;
		if (visitor->connection && !visitor->trusted)
			oldest = visitor->connection;
	}
	if (count > MAX_CONNECTIONS && oldest)
		evhttp_connection_free(oldest);
}

/* libevent 2.1 announces no new connection, but by now it has made one the argument of the stream's
 * callbacks. Had it freed that again, the argument would be NULL. */
static void on_arrival(UNUSED evutil_socket_t socket, UNUSED short what, void *arg)
{
	struct visitor *visitor = arg;
	void *connection = NULL;

	bufferevent_getcb(visitor->stream, NULL, NULL, NULL, &connection);
	bufferevent_decref(visitor->stream);
	if (!connection) {
		forget(NULL, visitor);
		return;
	}
	visitor->connection = connection;
	evhttp_connection_set_closecb(connection, forget, visitor);
	xchecked(evbuffer_add_cb(bufferevent_get_input(visitor->stream), on_received, visitor));
	bufferevent_setwatermark(visitor->stream, EV_READ, 0, BUFFERED_MAX_BYTES);
	make_room(visitor->server);
}

static struct bufferevent *new_stream(struct event_base *base, void *arg)
{
	struct server *server = arg;
	struct visitor *visitor = xalloc(sizeof(*visitor));

	*visitor = (struct visitor){server, xchecked(bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE))};
	LINK(server->visitors, visitor);
	bufferevent_incref(visitor->stream);

	/* Unlike a timer of 0 ms, this runs before the stream is first read, and so before an upgrade. */
	if (event_base_once(base, -1, EV_TIMEOUT, on_arrival, visitor, NULL) != 0)
		die("out of memory");
	return visitor->stream;
}

void server_trust(struct server *server, const struct evhttp_connection *connection)
{
	EACH_LINKED (visitor, server->visitors)
		visitor->trusted |= visitor->connection == connection;
}

static int64_t port_of(struct evconnlistener *listener)
{
	struct sockaddr_in6 bound = {0}; /* IPv4 keeps its port in the same place */
	ev_socklen_t size = sizeof(bound);

	getsockname(evconnlistener_get_fd(listener), (struct sockaddr *)&bound, &size);
	return ntohs(bound.sin6_port);
}

static struct evconnlistener *bind_to(struct loop *loop, const char *address, int64_t port, struct err *err)
{
	struct sockaddr_in6 where = {0};
	int size = sizeof(where);

	if (evutil_parse_sockaddr_port(address, (struct sockaddr *)&where, &size) != 0 || where.sin6_port) {
		err_set(err, ERR_INVALID, "--listen takes an IP address with no port, not \"%s\"", address);
		return NULL;
	}
	where.sin6_port = htons((uint16_t)port);

	struct evconnlistener *listener = evconnlistener_new_bind(
	        loop_base(loop), NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
	        MAX_CONNECTIONS, (struct sockaddr *)&where, size);

	if (!listener)
		err_system(err, "cannot listen on %s, port %d (--port chooses another)", address, (int)port);
	return listener;
}

bool server_listen(struct server *server, const char *address, int64_t *port, struct err *err)
{
	struct evconnlistener *listener = bind_to(server->loop, address, *port, err);

	if (!listener)
		return false;
	*port = port_of(listener);
	server->crowded = timer_new(server->loop, shed_load, server);
	server->http = xchecked(evhttp_new(loop_base(server->loop)));
	evhttp_set_allowed_methods(server->http, EVERY_METHOD);
	evhttp_set_max_headers_size(server->http, HEADERS_MAX_BYTES);
	evhttp_set_max_body_size(server->http, BUFFERED_MAX_BYTES);
	evhttp_set_timeout(server->http, PATIENCE_SECONDS);
	evhttp_set_bevcb(server->http, new_stream, server);
	evhttp_set_gencb(server->http, server_dispatch, server);
	xchecked(evhttp_bind_listener(server->http, listener));
	return true;
}

void server_stop_listening(struct server *server)
{
	if (server->http)
		evhttp_free(server->http);
	server->http = NULL;
	EACH_LINKED (visitor, server->visitors)
		on_arrival(-1, 0, visitor);
	timer_free(server->crowded);
	server->crowded = NULL;
}
