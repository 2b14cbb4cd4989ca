/* The handlers. Each gets a request that has passed every guard, and must see that it is replied to. */
#pragma once

#include "web/exchange.h"

#define ALL_SESSIONS 10000 /* the most that hands lists */

/* A browser can set no header on a WebSocket, so it offers this protocol and the token as a second. */
#define SOCKET_PROTOCOL "waldo.v1"
#define SOCKET_TOKEN_PREFIX "bearer."

#define ROUTE(method, path, key, reach, handler, ...) handler_fn handler;
#include "web/routes.def"
#undef ROUTE

/* uplink.c. Both reply if they fail. with_hands goes on once the connection that all REST requests share is open, the
 * workspace is found, and the session that the request names, if any, is found to be that workspace's. */
void uplink_dial(struct exchange *exchange, dialled_fn *dialled);
void with_hands(struct exchange *exchange, handler_fn *next);

/* workspaces.c. find_workspace is for with_hands. */
void find_workspace(struct exchange *exchange);

/* The request for the sessions of the workspace that a client calls `name`, or with NULL, of the served folder. */
struct sessions sessions_of(const struct server *server, const char *name);

/* Whether JSON spells both the same. */
bool same_in_json(const char *a, const char *b);

/* What a session in the exchange's workspace is opened with. */
struct session_open workspace_terms(struct exchange *exchange);

/* sessions.c. find_session is for with_hands. hold_session opens the session that the request names, as the server's
 * own, before it goes on; `session` is then up to date. */
void find_session(struct exchange *exchange);
void hold_session(struct exchange *exchange, handler_fn *next);
const char *session_named(const struct exchange *exchange);

/* The session with that whole ID, given hands' listing of that workspace. NULL if there is none. */
json_t *own_session(const struct server *server, const char *workspace, const json_t *listing, const char *id,
                    struct err *err);
