/* A file, line by line, in memory that does not grow with the file. */
#pragma once

#include "common/os/encoding.h"
#include "common/os/os.h"

#define LINES_READ_SIZE (64 * KIB)

/* Set the first two members and zero the rest. */
struct lines {
	os_handle file; /* borrowed */
	size_t max;     /* a longer line comes in pieces of about this size; at least 4 */

	void (*decode)(struct lines *lines); /* optional: moves what it can from `raw` to `held` */
	void *decoder;                       /* its state */
	struct encoding encoding;
	struct buf raw, held;
	size_t start;
	bool ended, failed;
};

void lines_read_more(struct lines *lines, struct err *err);

/* The next line with its '\n', which a last line or a piece lacks. It is borrowed until the next
 * call. False at the end, and on a failure, which sets `failed` and `err`. */
bool lines_next(struct lines *lines, struct bytes *line, struct err *err);
void lines_release(struct lines *lines);

static inline bool line_is_whole(struct bytes line)
{
	return line.n && line.at[line.n - 1] == '\n';
}
