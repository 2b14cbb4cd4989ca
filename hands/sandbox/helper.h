/* One of waldo's own programs, with a connection as its stdin. It confines itself, and ends when that closes. */
#pragma once

#include "hands/sandbox/sandbox.h"
#include "proto/conn.h"

struct helper {
	struct conn *conn; /* NULL unless it was started */
	os_handle process; /* where helper_lend takes one */
};

bool helper_start(struct helper *helper, struct sandbox *sandbox, struct loop *loop, struct strs argv,
                  const struct conn_ops *ops, void *arg, struct err *err);
void helper_release(struct helper *helper);

/* Gives up a handle to it, with the next frame. The number is how that frame must name it; 0 for NO_HANDLE. */
int64_t helper_lend(struct helper *helper, os_handle handle);
