#include "cli/terminal/picker.h"

#include "cli/terminal/fuzzy.h"
#include "cli/terminal/layout.h"
#include "cli/terminal/table.h"
#include "common/text.h"

#define MARK_COLUMNS 2
#define GAP_COLUMNS 2
#define ROWS_AROUND 4
#define TEXT_MAX_BYTES KIB

static const char *brief(struct arena *arena, const char *text)
{
	OWNED(buf) struct buf line = {0};

	buf_add(&line, text, text_cut(bytes_of(text), TEXT_MAX_BYTES));
	for (char *at = line.at; (at = strpbrk(at, "\t\r\n"));)
		*at = ' ';
	return text_cell(arena, line.at);
}

void offers_add(struct arena *arena, struct offers *offers, const char *label, const char *detail, const void *value)
{
	*LIST_PUSH(arena, *offers) = (struct offer){brief(arena, label ?: ""), brief(arena, detail ?: ""), value};
}

bool offers_move(struct offers offers, size_t *chosen, enum key_code code)
{
	if (!offers.n || (code != KEY_UP && code != KEY_DOWN))
		return false;
	*chosen = (*chosen + (code == KEY_DOWN ? 1 : offers.n - 1)) % offers.n;
	return true;
}

/* Where both do not fit, the details get up to a third of the line. */
static size_t label_columns(struct offers offers, size_t columns)
{
	size_t labels = 0, details = 0, room = columns > MARK_COLUMNS ? columns - MARK_COLUMNS : 1;

	FOR_EACH (offer, offers) {
		size_t label = layout_width(bytes_of(offer->label));
		size_t detail = *offer->detail ? layout_width(bytes_of(offer->detail)) + GAP_COLUMNS : 0;

		labels = label > labels ? label : labels;
		details = detail > details ? detail : details;
	}
	room -= details < room / 3 ? details : room / 3;
	return labels < room ? labels : room;
}

void offers_paint(struct offers offers, size_t chosen, size_t rows, const struct palette *palette,
                  struct canvas *canvas)
{
	size_t first = chosen < rows ? 0 : chosen + 1 - rows;
	struct offers window = {offers.at + first, offers.n - first < rows ? offers.n - first : rows};
	size_t columns = label_columns(window, canvas->columns);

	for (size_t i = 0; i < window.n; i++) {
		OWNED(buf) struct buf label = {0};
		bool marked = first + i == chosen;

		layout_clip(&label, bytes_of(window.at[i].label), columns);
		buf_printf(&canvas->lines, "%s%s%s%s", marked ? palette->cyan : "", marked ? "▸ " : "  ",
		           buf_text(&label), palette->reset);
		if (*window.at[i].detail)
			buf_printf(&canvas->lines, "%*s%s%s%s",
			           (int)(columns - layout_width(buf_bytes(&label)) + GAP_COLUMNS), "", palette->dim,
			           window.at[i].detail, palette->reset);
		buf_puts(&canvas->lines, "\n");
	}
}

static char *folded(const char *text, struct arena *arena)
{
	char *copy = arena_text(arena, text);

	for (char *at = copy; *at; at++)
		*at = (char)(*at >= 'A' && *at <= 'Z' ? *at + ('a' - 'A') : *at);
	return copy;
}

enum match { MATCH_WHOLE, MATCH_WORDS, MATCH_LETTERS, MATCH_NONE };

static enum match match_of(const struct offer *offer, const char *typed)
{
	OWNED(arena) struct arena arena = {0};
	const char *text = folded(arena_format(&arena, "%s %s", offer->label, offer->detail), &arena);
	struct strs words = strs_split(folded(typed, &arena), " \t\n", &arena);

	if (str_eq(offer->label, typed))
		return MATCH_WHOLE;
	FOR_EACH (word, words)
		if (!strstr(text, *word))
			return fuzzy_score(typed, offer->label) ? MATCH_LETTERS : MATCH_NONE;
	return MATCH_WORDS;
}

static void add_matches(struct picker *picker, enum match match, bool after_typed)
{
	FOR_EACH (offer, picker->all)
		if ((offer->after_typed && picker->typed.text.n) == after_typed &&
		    match_of(offer, buf_text(&picker->typed.text)) == match)
			*LIST_PUSH(&picker->arena, picker->shown) = *offer;
}

/* The order is kept, since it tells what is recent. Scattered letters count only if nothing better does. */
void picker_start(struct picker *picker)
{
	const char *typed = buf_text(&picker->typed.text);

	arena_release(&picker->arena);
	picker->shown = (struct offers){0};
	picker->chosen = 0;
	add_matches(picker, MATCH_WHOLE, false);

	bool is_listed = picker->shown.n;

	add_matches(picker, MATCH_WORDS, false);
	if (picker->takes_typed && !is_listed && typed[strspn(typed, " \t\n")])
		offers_add(&picker->arena, &picker->shown, typed, "as typed", NULL);
	add_matches(picker, MATCH_WHOLE, true);
	add_matches(picker, MATCH_WORDS, true);
	if (!picker->shown.n)
		add_matches(picker, MATCH_LETTERS, false);
}

void picker_renew(struct picker *picker)
{
	bool had_any = picker->shown.n;
	const void *chosen = had_any ? picker->shown.at[picker->chosen].value : NULL;

	picker_start(picker);
	for (size_t i = 0; had_any && i < picker->shown.n; i++)
		if (picker->shown.at[i].value == chosen)
			picker->chosen = i;
}

void picker_key(struct picker *picker, struct key key)
{
	size_t length = picker->typed.text.n;

	if (picker->over || offers_move(picker->shown, &picker->chosen, key.code == KEY_TAB ? KEY_DOWN : key.code))
		return;
	if (key.code == KEY_ENTER && picker->shown.n)
		picker->taken = &picker->shown.at[picker->chosen];
	picker->over = picker->taken || key.code == KEY_ESCAPE || key.code == KEY_INTERRUPT ||
	               (key.code == KEY_END_OF_INPUT && !length);
	if (!picker->over && key.code != KEY_NEWLINE && length + key.text.n <= TEXT_MAX_BYTES &&
	    editor_key(&picker->typed, key) && picker->typed.text.n != length)
		picker_start(picker);
}

/* For a terminal that shows only the cursor's line. */
static void paint_line(const struct picker *picker, struct canvas *canvas)
{
	editor_paint(&picker->typed, "? ", 1, canvas);
	buf_truncate(&canvas->lines, canvas->lines.n - 1);
	if (picker->shown.n)
		buf_printf(&canvas->lines, "  %zu/%zu ▸ %s\n", picker->chosen + 1, picker->shown.n,
		           picker->shown.at[picker->chosen].label);
	else
		buf_puts(&canvas->lines, "  nothing matches\n");
}

void picker_paint(const struct picker *picker, const struct palette *palette, struct canvas *canvas)
{
	if (terminal_is_dumb() || canvas->rows <= ROWS_AROUND) {
		paint_line(picker, canvas);
		return;
	}

	size_t rows = canvas->rows - ROWS_AROUND < OFFERS_SHOWN ? canvas->rows - ROWS_AROUND : OFFERS_SHOWN;

	buf_printf(&canvas->lines, "\n%s%s%s\n", palette->bold, picker->title, palette->reset);
	editor_paint(&picker->typed, "? ", 1, canvas);
	if (!picker->typed.text.n) {
		buf_truncate(&canvas->lines, canvas->lines.n - 1);
		buf_printf(&canvas->lines, "%stype to filter%s\n", palette->dim, palette->reset);
	}
	if (picker->shown.n)
		offers_paint(picker->shown, picker->chosen, rows, palette, canvas);
	buf_printf(&canvas->lines, "  %s", palette->dim);
	if (!picker->shown.n)
		buf_puts(&canvas->lines, "nothing matches · ");
	else if (picker->shown.n > rows)
		buf_printf(&canvas->lines, "%zu of %zu · ", picker->chosen + 1, picker->shown.n);
	buf_printf(&canvas->lines, "↓ ↑ Enter · Esc cancels%s\n", palette->reset);
}

void picker_list(const struct picker *picker, struct buf *out)
{
	buf_printf(out, "%s (type to filter, or Ctrl-N and Ctrl-P; Enter takes it, and Esc cancels)\n", picker->title);
	for (size_t i = 0; i < picker->all.n && i < OFFERS_SHOWN; i++)
		buf_printf(out, "  %s  %s\n", picker->all.at[i].label, picker->all.at[i].detail);
	if (picker->all.n > OFFERS_SHOWN)
		buf_printf(out, "  and %zu more\n", picker->all.n - OFFERS_SHOWN);
}

void picker_release(struct picker *picker)
{
	editor_release(&picker->typed);
	arena_release(&picker->arena);
}
