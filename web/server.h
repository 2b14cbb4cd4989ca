/* waldo-web: an HTTP server on one side, and a client of hands on the other. data/openapi.json describes its
 * routes, and page/ has the source of the page. */
#pragma once

#include "client/session.h"
#include "web/guard.h"

#define BODY_MAX_BYTES MIB
#define MESSAGE_MAX_BYTES (12 * MIB) /* a prompt, and its images in base64 */
#define REPLY_MAX_BYTES (4 * MIB)    /* past this a list or a diff is cut, and says so */

struct evhttp_connection;
struct evhttp_request;

struct server {
	struct loop *loop;
	struct arena arena;
	struct conn *parent;         /* `waldo serve` */
	struct session_open session; /* what every session is opened with */
	struct guard guard;

	struct conn *hands; /* NULL until it is needed, and after hands has gone */
	json_t *held;       /* the session_info of each session that `hands` holds, least recently used first */

	struct evhttp *http;
	struct visitor *visitors;
	struct timer *crowded; /* closes one of them, outside any callback of its own */
	struct follower *followers;
};

/* listen.c. A `port` of 0 is replaced by the one that was free. */
bool server_listen(struct server *server, const char *address, int64_t *port, struct err *err);
void server_stop_listening(struct server *server);

/* Keeps a connection that has shown a secret from being closed to make room. */
void server_trust(struct server *server, const struct evhttp_connection *connection);

/* dispatch.c */
void server_dispatch(struct evhttp_request *request, void *server);

/* page.c: a new one-time link. The one before stops working. */
const char *server_new_link(struct server *server, struct arena *arena);

/* events.c */
void server_drop_followers(struct server *server);
