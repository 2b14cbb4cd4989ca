/* A file, line by line, in memory that does not grow with the file. */
#pragma once

#include "common/os/encoding.h"
#include "common/os/os.h"

/* Set the first two members and zero the rest. */
struct lines {
	os_handle file; /* borrowed */
	size_t max;     /* a longer line comes in pieces of about this size; at least 4 */

	struct encoding encoding;
	struct buf raw, held;
	size_t start;
	bool ended, failed;
};

/* Optional, before the first line: takes off a byte order mark, and has UTF-16 come as UTF-8. */
bool lines_decode(struct lines *lines, struct err *err);

/* The next line with its '\n', which a last line or a piece lacks. It is borrowed until the next
 * call. False at the end, and on a failure, which sets `failed` and `err`. */
bool lines_next(struct lines *lines, struct bytes *line, struct err *err);
void lines_release(struct lines *lines);

static inline bool line_is_whole(struct bytes line)
{
	return line.n && line.at[line.n - 1] == '\n';
}
