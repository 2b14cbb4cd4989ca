/* History, diff and undo can take long, so waldo-journal does them: one process a request. */
#pragma once

#include "hands/core/hands.h"
#include "hands/sandbox/helper.h"

bool HANDLER(adopt);

/* Each passes the call on, as it came. A change is audited. */
bool journal_read(struct peer *peer, struct call *call, struct err *err);
bool journal_change(struct peer *peer, struct call *call, struct err *err);

/* Has the journals drop what is past their limits. */
void journal_prune(struct hands *hands);

/* Starts one, ready for its request. */
bool journal_start(struct hands *hands, struct helper *worker, const struct conn_ops *ops, void *arg, struct err *err);
