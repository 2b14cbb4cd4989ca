/* Whoever is at the other end of a connection. */
#pragma once

#include "hands/hands.h"

enum peer_role { PEER_NEW = 1, PEER_USER = 2, PEER_BRAIN = 4 };

struct peer {
	struct hands *hands;
	struct conn *conn;
	enum peer_role role;
	enum peer_role claims; /* by the socket that it came to, until its token proves it */
	int64_t pid;
	int64_t refusals;
	struct timer *expulsion;
	struct peer *next;
};

void peer_accept_user(void *hands, os_handle channel, int64_t pid);
void peer_accept_brain(void *hands, os_handle channel, int64_t pid);

/* Closes the connection, after the current callback. */
void peer_expel(struct peer *peer);

/* In constant time. An empty `expected` matches nothing. */
bool token_matches(const char *expected, const char *given);
