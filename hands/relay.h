/* History, diff and undo can take long, so waldo-journal does them: one process a request. */
#pragma once

#include "hands/hands.h"

/* Has the journals drop what is past their limits. */
void relay_prune(struct hands *hands);

/* Starts one, ready for its request. It ends when the connection is freed. */
struct conn *relay_worker(struct hands *hands, const struct conn_ops *ops, void *arg, struct err *err);
