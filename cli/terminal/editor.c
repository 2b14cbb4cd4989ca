#include "cli/terminal/editor.h"

#include <ctype.h>

#include "cli/terminal/layout.h"
#include "common/text.h"

#define MARGIN "  "
#define LOOK_BACK 256 /* bytes: more than any glyph has */

static struct bytes between(const struct editor *editor, size_t from, size_t to)
{
	return (struct bytes){buf_text(&editor->text) + from, to - from};
}

static size_t line_start(const struct editor *editor, size_t at)
{
	while (at && editor->text.at[at - 1] != '\n')
		at--;
	return at;
}

static size_t line_end(const struct editor *editor, size_t at)
{
	return at + strcspn(buf_text(&editor->text) + at, "\n");
}

static size_t glyph_after(const struct editor *editor, size_t at)
{
	struct bytes rest = between(editor, at, editor->text.n);

	return at + (rest.n ? layout_take_glyph(&rest).bytes.n : 0);
}

/* Glyphs can only be told apart going forwards. */
static size_t glyph_before(const struct editor *editor, size_t at)
{
	size_t start = at > LOOK_BACK ? text_cut(buf_bytes(&editor->text), at - LOOK_BACK) : 0;

	while (start < at && glyph_after(editor, start) < at)
		start = glyph_after(editor, start);
	return start;
}

static bool in_word(char c)
{
	return (c & 0x80) || isalnum((unsigned char)c) || c == '_';
}

static bool not_space(char c)
{
	return c != ' ' && c != '\t' && c != '\n';
}

static size_t word_before(const struct editor *editor, size_t at, bool (*belongs)(char))
{
	while (at && !belongs(editor->text.at[at - 1]))
		at--;
	while (at && belongs(editor->text.at[at - 1]))
		at--;
	return at;
}

static size_t word_after(const struct editor *editor, size_t at)
{
	while (at < editor->text.n && !in_word(editor->text.at[at]))
		at++;
	while (at < editor->text.n && in_word(editor->text.at[at]))
		at++;
	return at;
}

/* The place in the line at `start` that lies nearest above or below the cursor. */
static size_t same_column(const struct editor *editor, size_t start)
{
	size_t column = layout_width(between(editor, line_start(editor, editor->cursor), editor->cursor));
	struct bytes rest = between(editor, start, line_end(editor, start));

	for (size_t width = 0; rest.n && width < column;)
		width += layout_take_glyph(&rest).width;
	return (size_t)(rest.at - buf_text(&editor->text));
}

/* Where a key moves the cursor to, or how far it deletes. SIZE_MAX if it does neither. */
static size_t reach(const struct editor *editor, enum key_code code)
{
	size_t at = editor->cursor, start = line_start(editor, at), end = line_end(editor, at);

	switch (code) {
	case KEY_LEFT:
	case KEY_BACKGROUND:
	case KEY_BACKSPACE:
		return glyph_before(editor, at);
	case KEY_RIGHT:
	case KEY_DELETE:
	case KEY_END_OF_INPUT:
		return glyph_after(editor, at);
	case KEY_WORD_LEFT:
		return word_before(editor, at, in_word);
	case KEY_KILL_WORD_LEFT:
		return word_before(editor, at, not_space);
	case KEY_WORD_RIGHT:
	case KEY_KILL_WORD_RIGHT:
		return word_after(editor, at);
	case KEY_HOME:
	case KEY_KILL_TO_START:
		return start;
	case KEY_END:
		return end;
	case KEY_KILL_TO_END:
		return at == end ? glyph_after(editor, at) : end;
	case KEY_UP:
		return start ? same_column(editor, line_start(editor, start - 1)) : SIZE_MAX;
	case KEY_DOWN:
		return end < editor->text.n ? same_column(editor, end + 1) : SIZE_MAX;
	default:
		return SIZE_MAX;
	}
}

bool editor_replace(struct editor *editor, size_t from, struct bytes text)
{
	OWNED(buf) struct buf after = {0};

	if (editor->text.n - (editor->cursor - from) + text.n > EDITOR_MAX_BYTES)
		return false;
	buf_puts(&after, buf_text(&editor->text) + editor->cursor);
	buf_truncate(&editor->text, from);
	buf_add(&editor->text, text.at, text.n);
	editor->cursor = editor->text.n;
	buf_add(&editor->text, after.at, after.n);
	return true;
}

void editor_set(struct editor *editor, const char *text)
{
	buf_truncate(&editor->text, 0);
	text_visible(&editor->text, bytes_of(text));
	editor->cursor = editor->text.n;
}

static void delete_to(struct editor *editor, size_t to, bool kept)
{
	size_t from = to < editor->cursor ? to : editor->cursor;

	editor->cursor = to < editor->cursor ? editor->cursor : to;
	if (kept && from < editor->cursor) {
		buf_truncate(&editor->killed, 0);
		buf_add(&editor->killed, editor->text.at + from, editor->cursor - from);
	}
	editor_replace(editor, from, bytes_of(""));
}

bool editor_key(struct editor *editor, struct key key)
{
	switch (key.code) {
	case KEY_TEXT:
	case KEY_PASTE:
		return editor_replace(editor, editor->cursor, key.text);
	case KEY_NEWLINE:
		return editor_replace(editor, editor->cursor, bytes_of("\n"));
	case KEY_YANK:
		return editor_replace(editor, editor->cursor, buf_bytes(&editor->killed));
	case KEY_BACKSPACE:
	case KEY_DELETE:
	case KEY_END_OF_INPUT:
		delete_to(editor, reach(editor, key.code), false);
		return true;
	case KEY_KILL_WORD_LEFT:
	case KEY_KILL_WORD_RIGHT:
	case KEY_KILL_TO_START:
	case KEY_KILL_TO_END:
		delete_to(editor, reach(editor, key.code), true);
		return true;
	default:
		break;
	}

	size_t to = reach(editor, key.code);

	editor->cursor = to == SIZE_MAX ? editor->cursor : to;
	return to != SIZE_MAX;
}

/* Appends the text as rows, and returns the cursor's offset in them. */
static size_t fold(const struct editor *editor, const char *mark, size_t room, struct buf *rows)
{
	struct bytes rest = buf_bytes(&editor->text);
	size_t width = 0, cursor = SIZE_MAX;

	buf_puts(rows, mark);
	while (rest.n) {
		bool at_cursor = cursor == SIZE_MAX && editor->text.n - rest.n >= editor->cursor;
		struct glyph glyph = layout_take_glyph(&rest);
		bool ends_line = glyph.bytes.at[0] == '\n';

		if (!ends_line && width && width + glyph.width > room) {
			buf_puts(rows, "\n" MARGIN);
			width = 0;
		}
		cursor = at_cursor ? rows->n : cursor;
		buf_add(rows, glyph.bytes.at, glyph.bytes.n);
		buf_puts(rows, ends_line ? MARGIN : "");
		width = ends_line ? 0 : width + glyph.width;
	}
	cursor = cursor == SIZE_MAX ? rows->n : cursor;
	buf_puts(rows, "\n");
	return cursor;
}

void editor_paint(const struct editor *editor, const char *mark, size_t rows, struct canvas *canvas)
{
	OWNED(buf) struct buf all = {0};
	size_t cursor =
	        fold(editor, mark, canvas->columns > strlen(MARGIN) ? canvas->columns - strlen(MARGIN) : 1, &all);
	size_t cursor_row_end = cursor + strcspn(all.at + cursor, "\n") + 1;
	const char *first = layout_tail((struct bytes){all.at, cursor_row_end}, rows ? rows : 1).at;
	struct bytes rest = {first, all.n - (size_t)(first - all.at)};

	for (size_t i = 0; (i < rows || !i) && rest.n; i++)
		layout_take_line(&rest);
	buf_add(&canvas->lines, first, (size_t)(all.at + cursor - first));
	canvas_place_cursor(canvas);
	buf_add(&canvas->lines, all.at + cursor, (size_t)(rest.at - (all.at + cursor)));
}

void editor_release(struct editor *editor)
{
	buf_release(&editor->text);
	buf_release(&editor->killed);
}
