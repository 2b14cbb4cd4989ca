/* What a file held when the session last read or wrote it, and how much of that it has seen. */
#pragma once

#include <sodium.h>

#include "confined/tool/tools.h"

struct position {
	int64_t line, column; /* from 1 */
};

struct file_version {
	int64_t size, modified_ms;
	uint8_t hash[crypto_generichash_BYTES];
};

struct stored_stamp {
	int64_t format; /* 0: the session never saw the file */
	struct file_version held;
	struct file_version fallback; /* what hands may put back without the model's doing; else as `held` */
	struct position unseen;       /* all before it was shown */
	int64_t whole;                /* all was shown, or the session wrote it */
};

/* While one is held, no other tool of the session uses that file, so parallel edits take turns. */
struct stamp {
	os_handle file;
	os_handle turn; /* the lock, if `file` is a sub-agent's own */
	struct stored_stamp stored;
};

/* With no `stamps` in the request it holds nothing, and the rest do nothing and pass. */
bool stamp_hold(struct stamp *stamp, struct work *work, struct err *err);
void stamp_release(struct stamp *stamp);

/* Before a read, and after it with what was shown. `next` is NULL if that went on to the end. */
void stamp_look(struct stamp *stamp, struct work *work);
void stamp_show(struct stamp *stamp, struct position first, const struct position *next);

/* Whether the file has changed since the session saw it. None of it counts as seen then. */
bool stamp_is_stale(struct stamp *stamp, struct work *work, const struct buf *contents);

/* ERR_CONFLICT unless the session has seen all of the file. */
bool stamp_expect_whole(const struct stamp *stamp, struct work *work, struct err *err);

/* After a change, which is `whole` if it replaced everything. */
void stamp_renew(struct stamp *stamp, struct work *work, const struct buf *contents, bool whole);
