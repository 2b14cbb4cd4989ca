#include "common/os/lines.h"

#include "common/text.h"

#define READ_SIZE (64 * KIB)

static void read_more(struct lines *lines, struct err *err)
{
	int64_t n = handle_read(lines->file, buf_reserve(&lines->raw, READ_SIZE), READ_SIZE, err);

	buf_commit(&lines->raw, n > 0 ? (size_t)n : 0);
	lines->ended = n <= 0;
	lines->failed = n < 0;
}

/* Half of a UTF-16 unit, or the first of a pair, waits for the rest. */
static void decode(struct lines *lines)
{
	enum charset charset = lines->encoding.charset;
	struct bytes whole = buf_bytes(&lines->raw);

	if (charset_is_utf16(charset) && !lines->ended) {
		whole.n -= whole.n % 2;
		if (whole.n && (whole.at[whole.n - (charset == CHARSET_UTF16BE ? 2 : 1)] & 0xfc) == 0xd8)
			whole.n -= 2;
	}
	encoding_decode(charset, whole, &lines->held);
	buf_drop(&lines->raw, whole.n);
}

static void refill(struct lines *lines, struct err *err)
{
	buf_drop(&lines->held, lines->start);
	lines->start = 0;
	read_more(lines, err);
	decode(lines);
}

bool lines_decode(struct lines *lines, struct err *err)
{
	while (!lines->ended && lines->raw.n < READ_SIZE)
		read_more(lines, err);
	lines->encoding = encoding_of(buf_bytes(&lines->raw));
	buf_drop(&lines->raw, lines->encoding.bom);
	decode(lines);
	return !lines->failed;
}

bool lines_next(struct lines *lines, struct bytes *line, struct err *err)
{
	for (size_t searched = 0; !lines->failed; refill(lines, err)) {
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
