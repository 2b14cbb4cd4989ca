#include "confined/tool/shown.h"

#include "common/os/file.h"
#include "common/text.h"
#include "confined/tool/notebook.h"
#include "rules/key_block.h"

#define LONGEST_WORD 200

struct decoder {
	struct key_filter keys;
	bool notebook;
};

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
	key_filter_add(&((struct decoder *)lines->decoder)->keys, charset_is_utf16(charset) ? buf_bytes(&text) : whole,
	               lines->ended, &lines->held);
	buf_drop(&lines->raw, whole.n);
}

static bool add_cells(const char *path, struct bytes contents, struct buf *out)
{
	OWNED(json) json_t *notebook = notebook_named(path) ? notebook_parse(contents) : NULL;

	if (notebook)
		notebook_show(notebook, out);
	return notebook;
}

bool source_open(struct lines *source, const char *path, size_t max_line, struct err *err)
{
	bool whole = notebook_named(path) && file_info(path).size <= NOTEBOOK_MAX;

	*source = (struct lines){NO_HANDLE, max_line};
	if (!file_open(path, FILE_READ, &source->file, err))
		return false;
	while (!source->ended && (int64_t)source->held.n <= (whole ? NOTEBOOK_MAX : LINES_READ_SIZE - 1))
		lines_read_more(source, err);

	struct decoder *decoder = source->decoder = xalloc(sizeof(*decoder));

	decoder->notebook = source->ended && add_cells(path, buf_bytes(&source->held), &source->raw);
	if (decoder->notebook) {
		buf_release(&source->held);
	} else {
		source->raw = source->held;
		source->held = (struct buf){0};
		source->encoding = encoding_of(buf_bytes(&source->raw));
	}
	source->decode = decode;
	buf_drop(&source->raw, source->encoding.bom);
	decode(source);
	return !source->failed;
}

void source_release(struct lines *source)
{
	handle_release(&source->file);
	if (source->decoder)
		key_filter_release(&((struct decoder *)source->decoder)->keys);
	free(source->decoder);
	lines_release(source);
}

bool source_is_notebook(const struct lines *source)
{
	return ((const struct decoder *)source->decoder)->notebook;
}

void shown_text(const char *path, struct bytes contents, struct buf *out)
{
	OWNED(buf) struct buf text = {0};

	if (!add_cells(path, contents, &text) && encoding_of(contents).charset != CHARSET_BINARY)
		encoding_decode_file(contents, &text);
	for (struct bytes rest = buf_bytes(&text), line; shown_next_line(&rest, &line);) {
		buf_add(out, line.at, shown_chomp(line).n);
		buf_add(out, "\n", line_is_whole(line));
	}
}

void shown_masked(struct bytes text, struct buf *out)
{
	OWNED(key_filter) struct key_filter keys = {0};
	OWNED(buf) struct buf masked = {0};

	key_filter_add(&keys, text, true, &masked);
	text_repair(out, buf_bytes(&masked));
}

bool shown_next_line(struct bytes *rest, struct bytes *line)
{
	const char *end = rest->n ? memchr(rest->at, '\n', rest->n) : NULL;

	*line = (struct bytes){rest->at, end ? (size_t)(end + 1 - rest->at) : rest->n};
	if (line->n)
		*rest = (struct bytes){rest->at + line->n, rest->n - line->n};
	return line->n > 0;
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
