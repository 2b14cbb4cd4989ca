/* A step's lines. */
#include "cli/terminal/layout.h"
#include "cli/terminal/prose.h"
#include "cli/terminal/step.h"
#include "cli/terminal/table.h"
#include "common/text.h"

#define OUTPUT_LINES 4
#define FAILURE_LINES 8
#define USERS_LINES 200
#define USERS_FIRST_LINES 20
#define USERS_LIVE_LINES 12
#define DIFF_LINES 40
#define ANSWER_LINES 12
#define ANSWER_MAX_BYTES (8 * KIB)
#define LIVE_DEEDS 2
#define NESTED_FAILURE_LINES 2
#define NESTED_DIFF_LINES 12
#define NARROWEST_LABEL 16
#define BAR_COLUMNS 4
#define INDENT "  "

static size_t less(size_t columns, size_t taken)
{
	return columns > taken ? columns - taken : 1;
}

static void add_label(const struct step *step, const struct step_style *style, struct buf *out)
{
	size_t name = step->names ? strcspn(step->label.at, ":(") : 0;

	if (step->agent && !style->nested) {
		buf_puts(out, style->palette->blue);
		text_visible_line(out, bytes_of(step->agent));
		buf_printf(out, ":%s ", style->palette->reset);
	}
	if (name)
		buf_printf(out, "%s%.*s%s", style->palette->blue, (int)name, step->label.at, style->palette->reset);
	buf_puts(out, buf_text(&step->label) + name);
}

static void show_heading(const struct step *step, const struct step_style *style, struct buf *out)
{
	const struct palette *palette = style->palette;
	OWNED(buf) struct buf label = {0}, outcome = {0};
	bool open = step->state <= STEP_RUNNING, failed = step->state == STEP_FAILED;

	buf_puts(&outcome, buf_text(&step->outcome));
	if (step->state == STEP_RUNNING && step->question)
		buf_puts(&outcome, "waits for your answer");
	else if (step->state == STEP_RUNNING && style->now_ms - step->started_ms >= 1000)
		text_duration(&outcome, style->now_ms - step->started_ms);

	size_t room = less(style->columns, layout_width(buf_bytes(&outcome)) + 4);

	buf_printf(out, "%s%s%s ",
	           open     ? palette->yellow
	           : failed ? palette->red
	                    : palette->green,
	           open     ? style->spinner
	           : failed ? "✗"
	                    : "✓",
	           palette->reset);
	add_label(step, style, &label);
	layout_clip(out, buf_bytes(&label), room > NARROWEST_LABEL ? room : NARROWEST_LABEL);
	if (outcome.n)
		buf_printf(out, "  %s%s%s", palette->dim, outcome.at, palette->reset);
	buf_puts(out, "\n");
}

/* With `whole`, a long line is left for the terminal to fold. */
static void show_lines(struct bytes lines, const char *colour, bool whole, const struct step_style *style,
                       struct buf *out)
{
	while (lines.n) {
		buf_printf(out, "  %s│%s %s", style->palette->dim, style->palette->reset, colour);
		layout_clip(out, layout_take_line(&lines), whole ? SIZE_MAX : less(style->columns, BAR_COLUMNS));
		buf_printf(out, "%s\n", style->palette->reset);
	}
}

static void show_gap(const struct step_style *style, struct buf *out)
{
	OWNED(mem)
	char *line = style->opener && !style->nested ? xformat("… %s shows all", style->opener) : xstrdup("…");

	show_lines(bytes_of(line), style->palette->dim, false, style, out);
}

/* Returns whether there are more than that. */
static bool keep_first(struct bytes *text, size_t lines)
{
	struct bytes rest = *text;

	for (; lines && rest.n; lines--)
		layout_take_line(&rest);
	text->n -= rest.n;
	return rest.n;
}

static void show_diff(const struct step *step, const struct step_style *style, struct buf *out)
{
	OWNED(buf) struct buf painted = {0};
	const char *text = buf_text(&step->diff), *hunk = str_starts(text, "--- ") ? strstr(text, "\n@@") : NULL;
	struct bytes diff = bytes_of(hunk ? hunk + 1 : text);
	bool is_cut = keep_first(&diff, step->agent ? NESTED_DIFF_LINES : DIFF_LINES);

	paint_diff(&painted, diff, style->palette);
	show_lines(buf_bytes(&painted), "", false, style, out);
	if (is_cut)
		show_gap(style, out);
}

static void show_answer(const struct step *step, const struct step_style *style, struct buf *out)
{
	OWNED(buf) struct buf lines = {0};
	struct prose prose = {style->palette, less(style->columns, BAR_COLUMNS)};
	struct bytes answer = bytes_of(step->result), start = {answer.at, text_cut(answer, ANSWER_MAX_BYTES)};

	prose_feed(&prose, start, &lines);
	prose_finish(&prose, &lines);

	struct bytes shown = buf_bytes(&lines);
	bool is_cut = keep_first(&shown, ANSWER_LINES) || start.n < answer.n;

	show_lines(shown, "", false, style, out);
	if (is_cut)
		show_gap(style, out);
}

static size_t output_lines(const struct step *step, const struct step_style *style)
{
	if (step->agent)
		return step->state == STEP_FAILED || step->question ? NESTED_FAILURE_LINES : style->live;
	if (step->is_users)
		return style->live ? USERS_LIVE_LINES : USERS_LINES;
	return step->state == STEP_FAILED ? FAILURE_LINES : OUTPUT_LINES;
}

static void show_output(const struct step *step, const struct step_style *style, struct buf *out)
{
	struct bytes tail = layout_tail(buf_bytes(&step->output), output_lines(step, style)),
	             start = buf_bytes(&step->output);

	if (step->is_users && !style->live && tail.n < start.n) {
		keep_first(&start, USERS_FIRST_LINES);
		show_lines(start, "", true, style, out);
		tail = layout_tail(tail, USERS_LINES - USERS_FIRST_LINES);
	}
	if (!step->agent && (step->output_cut || tail.n < step->output.n))
		show_gap(style, out);
	show_lines(tail, step->is_users ? "" : style->palette->dim, step->is_users && !style->live, style, out);
}

static void show_whole(const struct step *step, const struct step_style *style, struct buf *out)
{
	OWNED(buf) struct buf notes = {0};
	struct bytes deeds = layout_tail(buf_bytes(&step->deeds), style->live ? LIVE_DEEDS : SIZE_MAX);

	show_heading(step, style, out);
	buf_add(out, deeds.at, deeds.n);
	if (step->names && step->result)
		show_answer(step, style, out);
	show_output(step, style, out);
	if (step->state == STEP_SUCCEEDED)
		show_diff(step, style, out);
	layout_wrap(&notes, buf_bytes(&step->notes), "", "", less(style->columns, BAR_COLUMNS));
	show_lines(buf_bytes(&notes), style->palette->yellow, false, style, out);
}

void step_show(const struct step *step, struct step_style style, struct buf *out)
{
	OWNED(buf) struct buf lines = {0};
	const char *indent = style.nested ? INDENT : "";

	style.columns = less(style.columns, strlen(indent));
	show_whole(step, &style, &lines);
	for (struct bytes rest = buf_bytes(&lines); rest.n;) {
		struct bytes line = layout_take_line(&rest);

		buf_printf(out, "%s%.*s\n", indent, (int)line.n, line.at);
	}
}
