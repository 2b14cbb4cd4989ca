/* The handlers. Each gets a request that has passed every guard, and must see that it is replied to. */
#pragma once

#include "web/exchange.h"

/* A browser can set no header on a WebSocket, so it offers this protocol and the token as a second. */
#define SOCKET_PROTOCOL "waldo.v1"
#define SOCKET_TOKEN_PREFIX "bearer."

#define ROUTE(method, path, key, handler, ...) void handler(struct exchange *exchange);
#include "web/routes.def"
#undef ROUTE

/* Goes on with `next` if the request names no session, or one of this workspace. Otherwise it replies. */
void check_session(struct exchange *exchange, void (*next)(struct exchange *exchange));
