/* How a key is stored: under DPAPI on Windows, and on Linux as it is, in a private file. */
#pragma once

#include "common/buf.h"
#include "common/err.h"

/* Each appends. */
bool keyguard_wrap(struct bytes key, struct buf *stored, struct err *err);
bool keyguard_unwrap(struct bytes stored, struct buf *key, struct err *err);
