/* A unified diff, for people. */
#include <ctype.h>
#include <inttypes.h>

#include "cli/terminal/layout.h"
#include "cli/terminal/palette.h"
#include "common/text.h"

#define NUMBER_COLUMNS 4
#define NUMBER_MAX_DIGITS 12

enum { OLD, NEW };

static bool take_number(const char **at, const char *lead, int64_t *number)
{
	char *end;

	if (!str_starts(*at, lead) || !isdigit((unsigned char)(*at)[strlen(lead)]) ||
	    strspn(*at + strlen(lead), "0123456789") > NUMBER_MAX_DIGITS)
		return false;
	*number = strtoll(*at + strlen(lead), &end, 10);
	*at = end;
	return true;
}

/* "@@ -3,7 +3 @@": a count that is left out is 1. */
static bool read_heading(const char *line, struct diff_place *place)
{
	struct diff_place read = {.left = {1, 1}, .after_hunk = true};

	for (int side = OLD; side <= NEW; side++) {
		if (!take_number(&line, side == OLD ? "@@ -" : " +", &read.line[side]))
			return false;
		take_number(&line, ",", &read.left[side]);
	}
	*place = read;
	return true;
}

static const char *colour_of_change(const char *line, const struct palette *palette)
{
	return *line == '+' ? palette->green : *line == '-' ? palette->red : "";
}

static void add_line(struct buf *out, const char *colour, const char *line, const struct palette *palette)
{
	buf_printf(out, "%s%s%s\n", colour, line, *colour ? palette->reset : "");
}

/* A removed line has its old number, and any other its new one. */
static void add_numbered(struct buf *out, const char *line, struct diff_place *place, const struct palette *palette)
{
	buf_printf(out, "%s%*" PRId64 "%s ", palette->dim, NUMBER_COLUMNS, place->line[*line == '-' ? OLD : NEW],
	           palette->reset);
	add_line(out, colour_of_change(line, palette), line, palette);
	for (int side = OLD; side <= NEW; side++) {
		bool has_it = *line != (side == OLD ? '+' : '-');

		place->line[side] += has_it;
		place->left[side] -= has_it;
	}
}

static void paint_line(struct buf *out, const char *line, struct diff_place *place, const struct palette *palette)
{
	bool after_hunk = place->after_hunk, in_hunk = place->left[OLD] > 0 || place->left[NEW] > 0;

	if (in_hunk && strchr(" +-", *line)) {
		add_numbered(out, line, place, palette);
	} else if (read_heading(line, place)) {
		if (after_hunk)
			buf_printf(out, "%s%*s⋮%s\n", palette->dim, NUMBER_COLUMNS - 1, "", palette->reset);
	} else if (after_hunk && *line == '\\') {
		buf_printf(out, "%*s ", NUMBER_COLUMNS, "");
		add_line(out, palette->dim, line, palette);
	} else if (str_starts(line, "diff ") || str_starts(line, "--- ") || str_starts(line, "+++ ")) {
		*place = (struct diff_place){0};
		add_line(out, palette->bold, line, palette);
	} else {
		add_line(out, str_starts(line, "@@") ? palette->cyan : colour_of_change(line, palette), line, palette);
	}
}

void paint_diff_piece(struct buf *out, struct bytes piece, struct diff_place *place, const struct palette *palette)
{
	while (piece.n) {
		OWNED(buf) struct buf line = {0};

		text_visible(&line, layout_take_line(&piece));
		paint_line(out, buf_text(&line), place, palette);
	}
}

void paint_diff(struct buf *out, struct bytes diff, const struct palette *palette)
{
	paint_diff_piece(out, diff, &(struct diff_place){0}, palette);
}
