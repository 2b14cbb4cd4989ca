/* What a file held when the session last read or wrote it. */
#pragma once

#include "hands/tools/tools.h"

/* While one is held, no other tool of the session uses that file, so parallel edits take turns. */
struct stamp {
	os_handle file;
};

/* With no `stamps` in the request it holds nothing, and the rest do nothing. */
bool stamp_hold(struct stamp *stamp, struct work *work, struct err *err);
void stamp_release(struct stamp *stamp);

/* `contents` are the file's, or NULL to have them read if they are needed. */
void stamp_renew(struct stamp *stamp, struct work *work, const struct buf *contents);

/* ERR_CONFLICT if the file has changed. One that the session never saw passes. */
bool stamp_check(struct stamp *stamp, struct work *work, const struct buf *contents, struct err *err);
