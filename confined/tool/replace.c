/* The file is never decoded: `old` and `new` are encoded to match it, so no other byte can change. */
#include "confined/tool/replace.h"

#include "common/os/encoding.h"
#include "common/text.h"
#include "confined/tool/finder.h"

#define LINES_NAMED 8

struct edit {
	enum charset charset;
	size_t unit; /* bytes in a code unit */
	bool folds;  /* whether CRLF stands for LF */
	struct bytes body;
	struct buf cr, lf;
	struct buf view, old, new; /* encoded, and folded */
};

static void edit_release(struct edit *edit)
{
	struct buf *all[] = {&edit->cr, &edit->lf, &edit->view, &edit->old, &edit->new};

	for (size_t i = 0; i < countof(all); i++)
		buf_release(all[i]);
}

static bool unit_is(const struct buf *unit, struct bytes text, size_t at)
{
	return at + unit->n <= text.n && text.at[at] == unit->at[0] &&
	       text.at[at + unit->n - 1] == unit->at[unit->n - 1];
}

static bool folded_at(const struct edit *edit, struct bytes text, size_t at)
{
	return edit->folds && unit_is(&edit->cr, text, at) && unit_is(&edit->lf, text, at + edit->unit);
}

static void fold(const struct edit *edit, struct bytes text, struct buf *out)
{
	size_t run = 0;

	for (size_t at = 0; at < text.n; at += edit->unit) {
		if (folded_at(edit, text, at)) {
			buf_add(out, text.at + run, at - run);
			run = at + edit->unit;
		}
	}
	buf_add(out, run ? text.at + run : text.at, text.n - run);
}

static bool has(struct bytes text, char c)
{
	return text.n && memchr(text.at, c, text.n);
}

static void end_lines_with_cr(const struct edit *edit, struct buf *text)
{
	for (size_t at = 0; at < text->n; at += edit->unit)
		if (unit_is(&edit->lf, buf_bytes(text), at))
			memcpy(text->at + at, edit->cr.at, edit->unit);
}

static void prepare(struct edit *edit, struct bytes file, const struct replacement *asked)
{
	struct encoding encoding = encoding_of(file);

	edit->charset = encoding.charset;
	edit->body = (struct bytes){file.at + encoding.bom, file.n - encoding.bom};
	edit->folds = edit->charset != CHARSET_BINARY && !has(asked->old, '\r');

	/* The oldest Macs ended lines with a CR alone. */
	bool cr_only = edit->folds && has(edit->body, '\r') && !has(edit->body, '\n');

	encoding_encode(edit->charset, bytes_of("\r"), &edit->cr);
	encoding_encode(edit->charset, bytes_of("\n"), &edit->lf);
	encoding_encode(edit->charset, asked->old, &edit->old);
	encoding_encode(edit->charset, asked->new, &edit->new);
	edit->unit = edit->lf.n;
	if (cr_only) {
		end_lines_with_cr(edit, &edit->old);
		end_lines_with_cr(edit, &edit->new);
	}
	fold(edit, edit->body, &edit->view);
}

static size_t line_at(const struct edit *edit, size_t offset)
{
	size_t line = 1;

	for (size_t at = 0; at < offset; at += edit->unit)
		line += unit_is(&edit->lf, buf_bytes(&edit->view), at);
	return line;
}

static bool check_matches(const struct edit *edit, const struct replacement *asked, struct replaced *done,
                          struct err *err)
{
	OWNED(finder) struct finder finder = {0};
	OWNED(buf) struct buf lines = {0};
	size_t count = 0;

	finder_start(&finder, buf_bytes(&edit->view), buf_bytes(&edit->old));
	for (size_t start; !(asked->all && count) && finder_next(&finder, edit->unit, &start); count++) {
		if (count < LINES_NAMED)
			buf_printf(&lines, "%s%zu", count ? ", " : "", done->line = line_at(edit, start));
	}
	if (!count)
		return err_set(err, ERR_NOT_FOUND, "`old` was not found");
	return count == 1 ||
	       err_set(err, ERR_CONFLICT,
	               "`old` occurs %zu times, at lines %s%s; add the text around the one that you mean, or set `all`",
	               count, lines.at, count > LINES_NAMED ? " and more" : "");
}

/* Walks the view and the file together. */
struct cursor {
	size_t view, file;
	size_t line_end; /* in the file: the first LF at or past `file`, once it was looked for */
	bool crlf;       /* whether that one, or else the last of all, has a CR */
};

static void advance(const struct edit *edit, struct cursor *cursor, size_t view)
{
	for (; cursor->view < view; cursor->view += edit->unit)
		cursor->file += edit->unit * (folded_at(edit, edit->body, cursor->file) ? 2 : 1);
}

static bool crlf_here(const struct edit *edit, struct cursor *cursor)
{
	for (size_t at = cursor->line_end; at < edit->body.n; cursor->line_end = at += edit->unit) {
		if (!unit_is(&edit->lf, edit->body, at))
			continue;
		cursor->crlf = at && folded_at(edit, edit->body, at - edit->unit);
		if (at >= cursor->file)
			break;
	}
	return cursor->crlf;
}

/* Each line end takes the form of the one that it replaces, up to `end` in the view, and after
 * that of the file's next. */
static void add_unfolded(const struct edit *edit, struct bytes text, struct cursor *cursor, size_t end, struct buf *out)
{
	size_t run = 0;

	for (size_t at = 0; at < text.n; at += edit->unit) {
		if (!unit_is(&edit->lf, text, at))
			continue;
		if (crlf_here(edit, cursor) && !(at && unit_is(&edit->cr, text, at - edit->unit))) {
			buf_add(out, text.at + run, at - run);
			buf_add(out, edit->cr.at, edit->unit);
			run = at;
		}
		while (cursor->view < end && cursor->file <= cursor->line_end)
			advance(edit, cursor, cursor->view + edit->unit);
	}
	buf_add(out, text.at + run, text.n - run);
	advance(edit, cursor, end);
}

/* What `old` and `new` begin and end with alike is left as the file has it, line ends and all. */
static void shared_ends(const struct edit *edit, size_t *front, size_t *back)
{
	struct bytes old = buf_bytes(&edit->old), new = buf_bytes(&edit->new);
	size_t unit = edit->unit, most = old.n < new.n ? old.n : new.n;

	for (*front = 0; *front < most && memcmp(old.at + *front, new.at + *front, unit) == 0;)
		*front += unit;
	for (*back = 0; *front + *back < most; *back += unit) {
		size_t at = new.n - *back - unit;

		if (memcmp(old.at + old.n - *back - unit, new.at + at, unit) != 0 ||
		    (at && folded_at(edit, new, at - unit)))
			break;
	}
}

static bool splice(const struct edit *edit, size_t max, struct buf *out, size_t *count)
{
	OWNED(finder) struct finder finder = {0};
	struct cursor cursor = {0};
	size_t front, back, copied = 0;

	shared_ends(edit, &front, &back);

	struct bytes middle = {buf_text(&edit->new) + front, edit->new.n - front - back};

	finder_start(&finder, buf_bytes(&edit->view), buf_bytes(&edit->old));
	for (size_t start; out->n <= max && finder_next(&finder, edit->unit, &start); ++*count) {
		finder.matched = 0;
		advance(edit, &cursor, start + front);
		buf_add(out, edit->body.at + copied, cursor.file - copied);
		add_unfolded(edit, middle, &cursor, start + edit->old.n - back, out);
		copied = cursor.file;
	}
	buf_add(out, edit->body.at + copied, edit->body.n - copied);
	return out->n <= max;
}

bool replace_whole(struct bytes file, struct bytes content, struct buf *out, struct err *err)
{
	OWNED(edit) struct edit edit = {0};
	struct encoding had = encoding_of(file), given = encoding_of(content);

	if (!file.n || !content.n || had.charset == CHARSET_BINARY || given.charset != CHARSET_UTF8) {
		buf_add(out, content.at, content.n);
		return true;
	}
	if (charset_is_utf16(had.charset) && !text_valid(content))
		return err_set(err, ERR_INVALID, "`content` must be UTF-8");
	if (had.bom)
		content = (struct bytes){content.at + given.bom, content.n - given.bom};
	file.n -= file.n % charset_unit_size(had.charset); /* one that was cut short may end in half a unit */
	prepare(&edit, file, &(struct replacement){bytes_of(""), content});
	buf_add(&edit.old, edit.view.at, edit.view.n);
	buf_add(out, file.at, had.bom);
	if (edit.old.n)
		return splice(&edit, SIZE_MAX, out, &(size_t){0});
	buf_add(out, edit.new.at, edit.new.n);
	return true;
}

bool replace_text(struct bytes file, const struct replacement *asked, size_t max, struct buf *out,
                  struct replaced *done, struct err *err)
{
	OWNED(edit) struct edit edit = {0};

	*done = (struct replaced){0};
	if (!asked->old.n)
		return err_set(err, ERR_INVALID, "`old` is empty; give the text to replace, or use `write`");
	if (!asked->new.at)
		return err_set(err, ERR_INVALID, "`new` is missing; to remove `old`, give an empty one");
	if (bytes_eq(asked->old, asked->new))
		return err_set(
		        err, ERR_INVALID,
		        "`old` and `new` are the same, so there is nothing to change; `new` is the text as it should become");
	if (charset_is_utf16(encoding_of(file).charset) && !(text_valid(asked->old) && text_valid(asked->new)))
		return err_set(err, ERR_INVALID, "`old` and `new` must be UTF-8");
	prepare(&edit, file, asked);
	if (!check_matches(&edit, asked, done, err))
		return false;
	buf_add(out, file.at, file.n - edit.body.n);
	return splice(&edit, max, out, &done->count) ||
	       err_set(err, ERR_LIMIT, "the result would be over %zu MiB; use `shell`", max / MIB);
}
