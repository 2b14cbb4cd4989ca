/* History, diff and undo can take long, so waldo-journal does them: one process a request. */
#pragma once

#include "hands/core/hands.h"
#include "hands/sandbox/helper.h"

route_fn on_journal_read, on_journal_change, on_adopt;

/* Has the journals drop what is past their limits. */
void journal_prune(struct hands *hands);

/* Starts one, ready for its request. */
bool journal_start(struct hands *hands, struct helper *worker, const struct conn_ops *ops, void *arg, struct err *err);
