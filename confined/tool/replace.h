/* The edit itself, from a file's bytes to its new bytes. Pure. */
#pragma once

#include "common/buf.h"
#include "common/err.h"
#include "proto/messages.h"

struct replaced {
	size_t count;
	size_t line; /* where the first begins */
};

/* A line end in `old` matches LF or CRLF, and those in `new` follow the file's at that place. A CR
 * in `old` turns that off. ERR_NOT_FOUND if `old` is not there; ERR_CONFLICT says where it is more than once. */
bool replace_text(struct bytes file, const struct replacement *asked, size_t max, struct buf *out,
                  struct replaced *done, struct err *err);

/* As an edit whose `old` is all of the file. `content` is taken as it is where it or the file is empty or no text. */
bool replace_whole(struct bytes file, struct bytes content, struct buf *out, struct err *err);
