/* Connections to hands: the handshake, and then the route that each request takes. */
#pragma once

#include "hands/core/hands.h"

void peer_accept_user(void *hands, os_handle channel, int64_t pid);
void peer_accept_brain(void *hands, os_handle channel, int64_t pid);

/* Closes the connection, after the current callback. */
void peer_expel(struct peer *peer);

bool HANDLER(hello);
void route_request(struct peer *peer, struct call *call);
