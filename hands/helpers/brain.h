/* Hands' link to the brain, which is started again after it dies. */
#pragma once

#include "hands/core/hands.h"

struct brain *brain_new(struct hands *hands);
void brain_start(struct brain *brain);

/* `ready` runs once, perhaps at once: with the connection, or with why the brain cannot start.
 * Until then, brain_forget takes the wish back. */
typedef void brain_fn(void *arg, struct conn *conn, const struct err *err);
void brain_when_ready(struct brain *brain, brain_fn *ready, void *arg);
void brain_forget(struct brain *brain, void *arg);

/* Sends a request as soon as it can, in its order. `message` must live until `done`. */
void brain_ask(struct brain *brain, struct message message, struct expect expect);

#define BRAIN_ANSWER_MS 60000

struct peer *brain_peer(const struct brain *brain); /* NULL while it is not connected */

/* Empty unless a brain is starting: each token opens one connection. */
const char *brain_token(const struct brain *brain);

void brain_arrived(struct brain *brain, struct peer *peer);
void brain_lost(struct brain *brain);
