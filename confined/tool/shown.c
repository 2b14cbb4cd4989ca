#include "confined/tool/shown.h"

#include "common/os/file.h"
#include "common/text.h"
#include "rules/key_block.h"

#define LONGEST_WORD 200

/* Half of a UTF-16 unit, or the first of a pair, waits for the rest. Keys are masked here, since a page or a match
 * may begin in the middle of one. */
static void decode(struct lines *lines)
{
	OWNED(buf) struct buf text = {0};
	enum charset charset = lines->encoding.charset;
	struct bytes whole = buf_bytes(&lines->raw);

	if (charset_is_utf16(charset) && !lines->ended) {
		whole.n -= whole.n % 2;
		if (whole.n && (whole.at[whole.n - (charset == CHARSET_UTF16BE ? 2 : 1)] & 0xfc) == 0xd8)
			whole.n -= 2;
	}
	if (charset_is_utf16(charset))
		encoding_decode(charset, whole, &text);
	key_filter_add(lines->decoder, charset_is_utf16(charset) ? buf_bytes(&text) : whole, lines->ended,
	               &lines->held);
	buf_drop(&lines->raw, whole.n);
}

bool source_open(struct lines *source, const char *path, size_t max_line, struct err *err)
{
	*source = (struct lines){NO_HANDLE, max_line};
	if (!file_open(path, FILE_READ, &source->file, err))
		return false;
	while (!source->ended && source->held.n < LINES_READ_SIZE)
		lines_read_more(source, err);
	source->raw = source->held;
	source->held = (struct buf){0};
	source->encoding = encoding_of(buf_bytes(&source->raw));
	source->decode = decode;
	source->decoder = xalloc(sizeof(struct key_filter));
	buf_drop(&source->raw, source->encoding.bom);
	decode(source);
	return !source->failed;
}

void source_release(struct lines *source)
{
	handle_release(&source->file);
	if (source->decoder)
		key_filter_release(source->decoder);
	free(source->decoder);
	lines_release(source);
}

struct bytes shown_chomp(struct bytes line)
{
	if (line_is_whole(line))
		line.n -= line.n > 1 && line.at[line.n - 2] == '\r' ? 2 : 1;
	return line;
}

static bool is_gap(char c)
{
	return c && strchr(" \t\n\"',;<>()", c);
}

size_t shown_start(struct bytes text, size_t offset)
{
	for (size_t n = offset; offset - n < LONGEST_WORD; n--)
		if (!n || is_gap(text.at[n - 1]))
			return n;
	return text_cut(text, offset);
}

size_t shown_cut(struct bytes text, size_t max)
{
	if (text.n <= max)
		return text.n;

	size_t n = shown_start(text, max);

	return n ? n : text_cut(text, max);
}
