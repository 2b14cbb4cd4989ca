/* The handlers. Each gets a request that has passed every guard, and must see that it is replied to. */
#pragma once

#include "web/exchange.h"

/* A browser can set no header on a WebSocket, so it offers this protocol and the token as a second. */
#define SOCKET_PROTOCOL "waldo.v1"
#define SOCKET_TOKEN_PREFIX "bearer."

#define ROUTE(method, path, key, reach, handler, ...) handler_fn handler;
#include "web/routes.def"
#undef ROUTE

/* uplink.c. Both reply if they fail. with_hands goes on once the connection that all REST requests share is open, and
 * the session that the request names, if any, is found to be this workspace's. */
void uplink_dial(struct exchange *exchange, dialled_fn *dialled);
void with_hands(struct exchange *exchange, handler_fn *next);

/* sessions.c, for with_hands. */
void find_session(struct exchange *exchange);
