#include "cli/terminal/table.h"

#include <inttypes.h>

#include "cli/terminal/layout.h"
#include "common/settings/money.h"
#include "common/text.h"

void text_duration(struct buf *out, int64_t ms)
{
	int64_t seconds = ms / 1000;

	if (ms < 1000)
		buf_printf(out, "%" PRId64 " ms", ms);
	else if (seconds < 60)
		buf_printf(out, "%" PRId64 ".%" PRId64 " s", seconds, ms % 1000 / 100);
	else if (seconds < 3600)
		buf_printf(out, "%" PRId64 " min %" PRId64 " s", seconds / 60, seconds % 60);
	else
		buf_printf(out, "%" PRId64 " h %" PRId64 " min", seconds / 3600, seconds % 3600 / 60);
}

const char *text_cell(struct arena *arena, const char *text)
{
	OWNED(buf) struct buf safe = {0};

	text_visible_line(&safe, bytes_of(text));
	return arena_text(arena, buf_text(&safe));
}

const char *text_age_cell(struct arena *arena, int64_t unix_ms)
{
	int64_t minutes = (clock_unix_ms() - unix_ms) / 60000, hours = minutes / 60;

	if (minutes < 1)
		return "just now";
	if (hours < 1)
		return arena_format(arena, "%" PRId64 " min ago", minutes);
	return hours < 48 ? arena_format(arena, "%" PRId64 " h ago", hours)
	                  : arena_format(arena, "%" PRId64 " days ago", hours / 24);
}

const char *text_bill_cell(struct arena *arena, struct bill bill)
{
	OWNED(buf) struct buf text = {0};

	if (bill.cost <= 0 && bill.unpriced_replies)
		return "unknown";
	if (!bill.priced_replies)
		return "-";
	buf_puts(&text, bill.unpriced_replies ? "at least " : "");
	money_show(&text, bill.cost);
	return arena_text(arena, text.at);
}

void table_row(struct arena *arena, struct strs *cells, struct strs row)
{
	FOR_EACH (cell, row)
		strs_add(arena, cells, text_cell(arena, *cell));
}

void text_table(struct buf *out, struct strs cells, size_t columns, const struct palette *palette)
{
	OWNED(mem) size_t *widths = xalloc(columns * sizeof(*widths));

	for (size_t i = 0; i < cells.n; i++) {
		size_t width = layout_width(bytes_of(cells.at[i]));

		if (width > widths[i % columns])
			widths[i % columns] = width;
	}
	for (size_t i = 0, padding = 0; i < cells.n; i++) {
		bool heading = i < columns, last = i % columns == columns - 1;

		if (!str_empty(cells.at[i])) {
			buf_printf(out, "%*s%s%s%s", (int)padding, "", heading ? palette->dim : "", cells.at[i],
			           heading ? palette->reset : "");
			padding = 0;
		}
		padding = last ? 0 : padding + widths[i % columns] - layout_width(bytes_of(cells.at[i])) + 2;
		if (last)
			buf_puts(out, "\n");
	}
}
