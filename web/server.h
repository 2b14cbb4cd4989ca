/* waldo-web: an HTTP server on one side, and a client of hands on the other. See docs/web.md. */
#pragma once

#include "common/json.h"
#include "common/os/paths.h"
#include "proto/conn.h"
#include "web/guard.h"

#define BODY_MAX_BYTES MIB
#define REPLY_MAX_BYTES (4 * MIB) /* past this a list or a diff is cut, and says so */

struct evhttp_connection;
struct evhttp_request;

struct server {
	struct loop *loop;
	const struct paths *paths;
	struct arena *arena;
	struct session_open session; /* what every session is opened with */
	struct guard guard;

	struct conn *hands; /* NULL until it is needed, and after hands has gone */
	json_t *held;       /* the session_info of each session that `hands` holds, least recently used first */

	struct evhttp *http;
	struct visitor *visitors;
	struct follower *followers;
	int reading; /* requests whose work is on another thread */
};

/* listen.c. A `port` of 0 is replaced by the one that was free. */
bool server_listen(struct server *server, const char *address, int64_t *port, struct err *err);
void server_stop_listening(struct server *server);

/* Keeps a connection that has shown a secret from being closed to make room. */
void server_trust(struct server *server, const struct evhttp_connection *connection);

/* dispatch.c */
void server_dispatch(struct evhttp_request *request, void *server);

/* page.c: a new one-time link, from malloc. The one before stops working. */
char *server_new_link(struct server *server);

/* events.c */
void server_drop_followers(struct server *server);

/* uplink.c. Connects and says hello without waiting for the answer, starting the pair if need be. */
struct conn *uplink_open(const struct server *server, const struct conn_ops *ops, void *arg, struct err *err);

/* The connection that all REST requests share. */
struct conn *server_hands(struct server *server, struct err *err);
