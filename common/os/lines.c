#include "common/os/lines.h"

#include "common/text.h"

void lines_read_more(struct lines *lines, struct err *err)
{
	struct buf *into = lines->decode ? &lines->raw : &lines->held;

	buf_drop(&lines->held, lines->start);
	lines->start = 0;

	int64_t n = handle_read(lines->file, buf_reserve(into, LINES_READ_SIZE), LINES_READ_SIZE, err);

	buf_commit(into, n > 0 ? (size_t)n : 0);
	lines->ended = n <= 0;
	lines->failed = n < 0;
	if (lines->decode)
		lines->decode(lines);
}

bool lines_next(struct lines *lines, struct bytes *line, struct err *err)
{
	for (size_t searched = 0; !lines->failed; lines_read_more(lines, err)) {
		const char *at = buf_text(&lines->held) + lines->start;
		size_t held = lines->held.n - lines->start, n = held < lines->max ? held : lines->max;
		const char *end = memchr(at + searched, '\n', n - searched);

		if (end || held > lines->max || lines->ended) {
			if (!end && held > lines->max)
				n = text_cut((struct bytes){at, held}, n - (at[n - 1] == '\r'));
			*line = (struct bytes){at, end ? (size_t)(end + 1 - at) : n};
			lines->start += line->n;
			return line->n > 0;
		}
		searched = n;
	}
	return false;
}

void lines_release(struct lines *lines)
{
	buf_release(&lines->raw);
	buf_release(&lines->held);
}
