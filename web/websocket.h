/* The server's side of a WebSocket, between two buffers. It does no I/O. */
#pragma once

#include "web/params.h"

#define WEBSOCKET_MAX_MESSAGE (4 * KIB)

enum close_code { CLOSE_GOING_AWAY = 1001, CLOSE_UNSUPPORTED = 1003, CLOSE_POLICY = 1008, CLOSE_FAULT = 1011 };

struct evbuffer;

/* Set all but the last member, then call websocket_open. It must not move after that. */
struct websocket {
	struct evbuffer *in, *out;
	void (*message)(void *arg, struct bytes text);
	void *arg;
	struct wslay_event_context *framing;
};

void websocket_open(struct websocket *websocket);
void websocket_release(struct websocket *websocket);

/* Takes in what `in` holds, and answers pings and closes. */
void websocket_receive(struct websocket *websocket);
void websocket_send(struct websocket *websocket, const json_t *json);
void websocket_close(struct websocket *websocket, enum close_code code, const char *reason);

/* Whether its last frame is in `out`. */
bool websocket_is_over(const struct websocket *websocket);

/* The one message that a client may send: {"type": "subscribe", "session", "after"}. */
json_t *subscription_parse(struct bytes text, struct err *err);
