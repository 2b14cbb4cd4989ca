/* read: a page of a text file, an image, or a word on any other file. Lines are not numbered unasked, so
 * that what a model sees is what it gives to `edit`. */
#include <inttypes.h>

#include "common/image.h"
#include "common/os/file.h"
#include "common/text.h"
#include "confined/tool/shown.h"
#include "confined/tool/spelling.h"
#include "confined/tool/stamp.h"

#define PIECE (64 * KIB)
#define COUNTED_MAX (8 * MIB) /* a larger file's lines are not counted unasked */

static const struct format {
	const char *magic, *name;
} formats[] = {
        {"%PDF-", "a PDF document (pdftotext gives its text)"},
        {"PK\x03\x04", "a zip archive or an office document (unzip -l lists it)"},
        {"\x1f\x8b", "gzip data (zcat unpacks it)"},
        {"\177ELF", "an ELF program or library"},
        {"SQLite format 3", "an SQLite database (sqlite3 opens it)"},
};

struct page {
	struct position first, next; /* `next` is what did not fit */
	int64_t last;                /* the last line of which any is shown; 0 if none */
	bool more, crlf, garbled;
};

/* What a file that starts so is, if that is no text; else NULL. */
static const char *format_of(struct bytes start)
{
	for (const struct format *format = formats; format < formats + countof(formats); format++)
		if (start.n >= strlen(format->magic) && memcmp(start.at, format->magic, strlen(format->magic)) == 0)
			return format->name;
	return image_type(start);
}

static bool read_binary(struct work *work, const char *format, struct err *err)
{
	OWNED(buf) struct buf image = {0};
	const char *shown = work_shown(work, work->path);
	int64_t size = file_info(work->path).size;

	if (!format || !str_starts(format, "image/")) {
		work_remark(work, "%s is not text: %s, %s. Use `shell` to look into it", shown, format ?: "binary data",
		            work_size(work, size));
		return true;
	}
	if (size > IMAGE_MAX_BYTES)
		return err_set(err, ERR_LIMIT, "%s is %s of %s, and the limit is %s; read a smaller copy", shown,
		               "an image", work_size(work, size), work_size(work, IMAGE_MAX_BYTES));
	if (!file_read(work->path, IMAGE_MAX_BYTES, &image, err))
		return false;
	work->media_type = format;
	work->media = arena_bytes(work->arena, buf_bytes(&image));
	work_remark(work, "%s is an %s, %s", shown, format, work_size(work, size));
	return true;
}

static bool count_lines(const char *path, int64_t *count, struct err *err)
{
	OWNED(source) struct lines source = {NO_HANDLE};
	bool open = false;

	*count = 0;
	if (!source_open(&source, path, PIECE, err))
		return false;
	for (struct bytes piece; lines_next(&source, &piece, err); open = !line_is_whole(piece))
		*count += !open;
	return !source.failed;
}

/* Adds a piece of the line at page->next. A line is split only if it has the page to itself. */
static void add_piece(struct work *work, struct page *page, struct bytes piece, size_t line_start)
{
	OWNED(buf) struct buf text = {0};
	struct bytes body = shown_chomp(piece);
	int64_t before = page->next.line == page->first.line ? page->first.column - page->next.column : 0;

	page->crlf |= piece.n - body.n == 2;
	page->garbled |= !text_valid(body);
	text_repair(&text, body);
	buf_puts(&text, line_is_whole(piece) ? "\n" : "");

	size_t skipped = before > 0 ? text_cut(buf_bytes(&text), (size_t)before) : 0;
	struct bytes wanted = {text.at + skipped, text.n - skipped};

	if (work->request->line_numbers && wanted.n && work->text.n == line_start)
		buf_printf(&work->text, "%" PRId64 "\t", page->next.line);

	size_t n = shown_cut(wanted, work->room > work->text.n ? work->room - work->text.n : 0);

	page->more = n < wanted.n;
	if (page->more && line_start) {
		buf_truncate(&work->text, line_start);
		page->last = page->next.line - 1;
		page->next.column = 1;
		return;
	}
	buf_add(&work->text, wanted.at, n);
	page->last = page->next.line;
	page->next.column += (int64_t)(skipped + n);
}

static bool fill_page(struct work *work, struct lines *lines, struct page *page, struct err *err)
{
	int64_t limit = work->request->limit;
	size_t line_start = 0;

	page->next = (struct position){1, 1};
	for (struct bytes piece; !page->more && lines_next(lines, &piece, err);) {
		page->more = limit && page->next.line - page->first.line >= limit;
		if (!page->more && page->next.line >= page->first.line)
			add_piece(work, page, piece, line_start);
		if (!page->more && line_is_whole(piece)) {
			page->next = (struct position){page->next.line + 1, 1};
			line_start = work->text.n;
		}
	}
	return !lines->failed;
}

static void describe_page(struct work *work, const struct page *page, int64_t total)
{
	OWNED(buf) struct buf words = {0};

	buf_printf(&words, "lines %" PRId64 "-%" PRId64, page->first.line, page->last);
	if (total)
		buf_printf(&words, " of %" PRId64, total);
	else
		buf_printf(&words, " of a file of %s", work_size(work, file_info(work->path).size));
	if (page->more)
		buf_printf(&words, "; read on with offset=%" PRId64, page->next.line);
	if (page->more && page->next.column > 1)
		buf_printf(&words, " column=%" PRId64 ", since that line is cut", page->next.column);
	work_remark(work, "%s", words.at);
}

static bool read_text(struct work *work, struct stamp *stamp, struct lines *lines, struct err *err)
{
	const struct tool *request = work->request;
	struct page page = {.first = {request->offset ? request->offset : 1, request->column}};
	int64_t total = 0;

	if (request->offset < 0) {
		if (!count_lines(work->path, &total, err))
			return false;
		page.first.line = request->offset < -total ? 1 : total + request->offset + 1;
	}
	if (!fill_page(work, lines, &page, err))
		return false;

	bool partial = page.more || page.first.line > 1 || (page.last && page.first.column > 1);

	if (partial && !total && (!page.last || file_info(work->path).size <= COUNTED_MAX) &&
	    !count_lines(work->path, &total, err))
		return false;
	if (partial && !page.last)
		return err_set(err, ERR_INVALID, "offset %" PRId64 " is past the end: %s has %" PRId64 " line%s",
		               request->offset, work_shown(work, work->path), total, total == 1 ? "" : "s");
	if (source_is_notebook(lines))
		stamp_show(stamp, (struct position){1, 1}, &(struct position){0});
	else
		stamp_show(stamp, page.first, page.more ? &page.next : NULL);
	if (partial)
		describe_page(work, &page, total);
	if (!page.last)
		work_remark(work, "the file is empty");
	if (source_is_notebook(lines))
		work_remark(
		        work,
		        "a notebook, shown as its cells. `edit` takes their text as it is here; a line [cell: code] or [cell: markdown] begins a new one");
	else if (page.garbled)
		work_remark(
		        work,
		        "the file is not all UTF-8. `edit` around the bytes shown as \xef\xbf\xbd, or convert it with iconv");
	else if (page.crlf || lines->encoding.charset != CHARSET_UTF8)
		work_remark(work, "the file is %s%s, which `edit` keeps", charset_name(lines->encoding.charset),
		            page.crlf ? " with CRLF line ends" : "");
	return true;
}

bool tool_read(struct work *work, struct err *err)
{
	OWNED(source) struct lines source = {NO_HANDLE};
	OWNED(stamp) struct stamp stamp = {NO_HANDLE, NO_HANDLE};

	if (work->request->limit < 0 || work->request->column < 0)
		return err_set(err, ERR_INVALID, "`limit` and `column` cannot be negative");
	spelling_find(work);
	if (!work_expect_file(work, err))
		return false;

	/* Stamped first: a change during the read then counts as one after it. */
	if (stamp_hold(&stamp, work, IGNORED))
		stamp_look(&stamp, work);
	if (!source_open(&source, work->path, PIECE, err))
		return false;

	const char *format = format_of(buf_bytes(&source.held));
	struct bytes start = {buf_text(&source.held), text_cut(buf_bytes(&source.held), source.held.n)};

	/* A text may well begin with "GIF89a". */
	if (source.encoding.charset != CHARSET_BINARY && (!format || text_valid(start)))
		return read_text(work, &stamp, &source, err);
	if (!read_binary(work, format, err))
		return false;
	stamp_show(&stamp, (struct position){1, 1}, work->media_type ? NULL : &(struct position){0});
	return true;
}
