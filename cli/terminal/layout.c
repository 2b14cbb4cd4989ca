#include "cli/terminal/layout.h"

#include <utf8proc.h>

#define RESET "\033[0m"
#define TAB_COLUMNS 4
#define EMOJI_PRESENTATION 0xfe0f
#define NARROWEST_TEXT 8
#define MAX_ACTIVE_COLOURS 64 /* bytes */

static bool is_colour(struct glyph glyph)
{
	return glyph.bytes.at[0] == '\033';
}

static struct glyph first_cluster(struct bytes text)
{
	struct glyph glyph = {{text.at, 0}, 0};
	int32_t previous = 0, state = 0, character;

	while (glyph.bytes.n < text.n) {
		utf8proc_ssize_t n = utf8proc_iterate((const uint8_t *)text.at + glyph.bytes.n,
		                                      (utf8proc_ssize_t)(text.n - glyph.bytes.n), &character);

		if (n < 1 || (glyph.bytes.n && utf8proc_grapheme_break_stateful(previous, character, &state)))
			break;

		size_t width = character == EMOJI_PRESENTATION ? 2 : (size_t)utf8proc_charwidth(character);

		if (glyph.bytes.n &&
		    utf8proc_get_property(character)->boundclass == UTF8PROC_BOUNDCLASS_REGIONAL_INDICATOR)
			width = 2;
		glyph.width = width > glyph.width ? width : glyph.width;
		glyph.bytes.n += (size_t)n;
		previous = character;
	}
	return glyph.bytes.n ? glyph : (struct glyph){{text.at, 1}, 1};
}

struct glyph layout_take_glyph(struct bytes *rest)
{
	struct glyph glyph = {{rest->at, 1}, 1};

	if (rest->at[0] == '\033') {
		const char *end = memchr(rest->at, 'm', rest->n);

		glyph = (struct glyph){{rest->at, end ? (size_t)(end + 1 - rest->at) : rest->n}, 0};
	} else if (rest->at[0] == '\t') {
		glyph.width = TAB_COLUMNS;
	} else if ((rest->at[0] & 0x80) || (rest->n > 1 && (rest->at[1] & 0x80))) {
		glyph = first_cluster(*rest);
	}
	*rest = (struct bytes){rest->at + glyph.bytes.n, rest->n - glyph.bytes.n};
	return glyph;
}

struct bytes layout_take_line(struct bytes *rest)
{
	const char *end = memchr(rest->at, '\n', rest->n);
	struct bytes line = {rest->at, end ? (size_t)(end - rest->at) : rest->n};
	size_t taken = line.n + (end != NULL);

	*rest = (struct bytes){rest->at + taken, rest->n - taken};
	return line;
}

size_t layout_width(struct bytes line)
{
	size_t width = 0;

	while (line.n)
		width += layout_take_glyph(&line).width;
	return width;
}

struct bytes layout_tail(struct bytes text, size_t count)
{
	size_t start = text.n;

	for (; count && start; count--)
		for (start--; start && text.at[start - 1] != '\n';)
			start--;
	return (struct bytes){text.at + start, text.n - start};
}

static void add_glyph(struct buf *out, struct glyph glyph)
{
	if (glyph.bytes.at[0] == '\t')
		buf_printf(out, "%*s", TAB_COLUMNS, "");
	else
		buf_add(out, glyph.bytes.at, glyph.bytes.n);
}

void layout_clip(struct buf *out, struct bytes line, size_t columns)
{
	size_t width = 0, with_room_for_ellipsis = out->n;
	bool coloured = false;

	while (line.n) {
		struct glyph glyph = layout_take_glyph(&line);

		width += glyph.width;
		if (width > columns) {
			buf_truncate(out, with_room_for_ellipsis);
			buf_printf(out, "%s%s", columns ? "…" : "", coloured ? RESET : "");
			return;
		}
		coloured |= is_colour(glyph);
		add_glyph(out, glyph);
		if (width < columns)
			with_room_for_ellipsis = out->n;
	}
}

/* Takes what fits in `room` off the line, and the space that it is broken at. A longer word is split. */
static struct bytes take_row(struct bytes *line, size_t room)
{
	struct bytes rest = *line, row = {line->at, 0};
	size_t width = 0, last_space = 0;

	while (rest.n) {
		struct glyph glyph = layout_take_glyph(&rest);

		if (glyph.bytes.n == 1 && glyph.bytes.at[0] == ' ')
			last_space = row.n;
		width += glyph.width;
		if (width > room) {
			size_t taken = last_space ? last_space + 1 : row.n;

			*line = (struct bytes){line->at + taken, line->n - taken};
			return (struct bytes){row.at, last_space ? last_space : row.n};
		}
		row.n += glyph.bytes.n;
	}
	*line = rest;
	return row;
}

static void add_row(struct buf *out, const char *prefix, struct bytes row, struct buf *active)
{
	buf_printf(out, "%s%s", prefix, buf_text(active));
	while (row.n) {
		struct glyph glyph = layout_take_glyph(&row);

		add_glyph(out, glyph);
		if (bytes_eq(glyph.bytes, bytes_of(RESET)))
			buf_truncate(active, 0);
		else if (is_colour(glyph) && active->n < MAX_ACTIVE_COLOURS)
			buf_add(active, glyph.bytes.at, glyph.bytes.n);
	}
	buf_puts(out, active->n ? RESET "\n" : "\n");
}

void layout_wrap(struct buf *out, struct bytes text, const char *first, const char *rest, size_t columns)
{
	OWNED(buf) struct buf active = {0};
	const char *prefix = first;

	while (text.n) {
		struct bytes line = layout_take_line(&text);

		do {
			size_t margin = layout_width(bytes_of(prefix));
			size_t room = columns > margin + NARROWEST_TEXT ? columns - margin : NARROWEST_TEXT;

			add_row(out, prefix, take_row(&line, room), &active);
			prefix = rest;
		} while (line.n);
	}
}
