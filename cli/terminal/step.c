#include "cli/terminal/step.h"

#include <inttypes.h>

#include "cli/terminal/layout.h"
#include "cli/terminal/report.h"
#include "cli/terminal/table.h"
#include "common/json.h"
#include "common/text.h"
#include "common/tools.h"

#define LABEL_MAX_BYTES KIB
#define OUTPUT_KEPT (4 * KIB)
#define OUTPUT_LINES 4
#define FAILURE_LINES 8
#define DIFF_LINES 40
#define DENIALS_SHOWN 3
#define NARROWEST_LABEL 16

static void add_brief(struct buf *out, const char *text)
{
	text_visible_line(out, (struct bytes){text, text_cut(bytes_of(text), LABEL_MAX_BYTES)});
}

void step_called(struct step *step, const struct tool_call *call)
{
	static const char *const subjects[] = {"command", "pattern", "path", "url", "code"};
	struct err malformed;
	OWNED(json) json_t *arguments = json_parse(bytes_of(call->arguments ? call->arguments : ""), &malformed);
	const char *subject = NULL;

	for (size_t i = 0; i < countof(subjects) && !subject; i++)
		subject = json_text_at(arguments, subjects[i]);
	add_brief(&step->label, call->name);
	buf_puts(&step->label, " ");
	add_brief(&step->label, subject ? subject : call->arguments);
}

static void label_command(struct step *step, struct strs argv)
{
	buf_truncate(&step->label, 0);
	buf_puts(&step->label, "$ ");
	if (report_shell_line(argv))
		add_brief(&step->label, report_shell_line(argv));
	else
		text_quote_argv(&step->label, argv);
}

void step_started(struct step *step, const struct command_started *started, const char *workspace)
{
	const struct builtin *tool = builtin_named(started->tool);
	struct strs argv = started->argv;

	step->command = started->command;
	step->state = STEP_RUNNING;
	buf_puts(&step->diff, started->diff ? started->diff : "");
	/* An interpreter's argv is waldo's own driver; the code is in the call. */
	if (str_eq(started->tool, "repl") && step->label.n)
		return;
	if (!tool || !tool->program || !argv.n || !str_eq(argv.at[0], started->tool)) {
		label_command(step, argv);
		return;
	}
	buf_truncate(&step->label, 0);
	for (size_t i = 0; i < argv.n; i++) {
		buf_puts(&step->label, i ? " " : "");
		report_path(&step->label, argv.at[i], workspace, "");
	}
}

static size_t last_line_start(const struct buf *text)
{
	size_t start = text->n;

	while (start && text->at[start - 1] != '\n')
		start--;
	return start;
}

/* After a carriage return, a progress bar writes its line anew. */
static void add_output(struct step *step, struct scrub *scrub, struct bytes bytes)
{
	OWNED(buf) struct buf safe = {0};

	scrub->keeps_returns = true;
	scrub_feed(scrub, bytes, &safe);
	for (const char *at = buf_text(&safe); *at;) {
		size_t n = strcspn(at, "\r");

		if (n && step->after_return && *at != '\n')
			buf_truncate(&step->output, last_line_start(&step->output));
		buf_add(&step->output, at, n);
		step->after_return = at[n] == '\r';
		at += n + step->after_return;
	}
	if (step->output.n > 2 * OUTPUT_KEPT) {
		buf_drop(&step->output, text_cut(buf_bytes(&step->output), step->output.n - OUTPUT_KEPT));
		step->output_cut = true;
	}
}

void step_output(struct step *step, const struct command_output *output)
{
	add_output(step, &step->scrubs[output->stream == OS_STDERR], output->data);
}

void step_held(struct step *step, const struct question *question, int64_t now_ms)
{
	step_released(step, now_ms);
	step->question = xstrdup(question->id);
	step->held_ms = now_ms;
}

void step_released(struct step *step, int64_t now_ms)
{
	step->started_ms += step->question ? now_ms - step->held_ms : 0;
	free(step->question);
	step->question = NULL;
}

static void add_outcome(struct step *step, const char *part)
{
	if (*part)
		buf_printf(&step->outcome, "%s%s", step->outcome.n ? " · " : "", part);
}

void step_ended(struct step *step, const struct command_ended *ended)
{
	OWNED(buf) struct buf how = {0}, counts = {0}, time = {0};

	if (ended->running)
		buf_puts(&how, "goes on as a job");
	else if (ended->timed_out || ended->cancelled)
		buf_puts(&how, ended->timed_out ? "timed out" : "stopped");
	else if (ended->signal)
		buf_printf(&how, "signal %" PRId64, ended->signal);
	else if (ended->exit_code)
		buf_printf(&how, "exit %" PRId64, ended->exit_code);
	step->state = how.n && !ended->running ? STEP_FAILED : STEP_SUCCEEDED;
	report_counts(&counts, &ended->changes);
	text_duration(&time, ended->duration_us / 1000);
	add_outcome(step, buf_text(&how));
	add_outcome(step, buf_text(&counts));
	add_outcome(step, buf_text(&time));
	for (size_t i = 0; i < ended->denials.n && i < DENIALS_SHOWN; i++) {
		buf_printf(&step->notes, "the sandbox denied: %s ", cap_kind_name(ended->denials.at[i].kind));
		add_brief(&step->notes, ended->denials.at[i].target);
		buf_puts(&step->notes, "\n");
	}
	if (ended->denials.n > DENIALS_SHOWN)
		buf_printf(&step->notes, "and %zu more\n", ended->denials.n - DENIALS_SHOWN);
}

void step_refused(struct step *step, const struct command_refused *refused)
{
	if (report_shell_line(refused->argv) || !step->label.n)
		label_command(step, refused->argv);
	step->state = STEP_FAILED;
	add_outcome(step, "refused");
	text_visible(&step->notes, bytes_of(refused->text));
}

void step_answered(struct step *step, const struct tool_result *result)
{
	bool is_command = str_starts(buf_text(&step->label), "$ ");
	bool unexplained = !step->output.n && !step->notes.n && !is_command;

	if (is_command && step->state == STEP_RUNNING && !result->failed)
		add_outcome(step, "goes on as a job");
	if (step->state != STEP_FAILED)
		step->state = result->failed ? STEP_FAILED : STEP_SUCCEEDED;
	if (unexplained && (result->failed || !step->command))
		add_output(step, &step->scrubs[0], bytes_of(result->text));
}

static void show_heading(const struct step *step, const char *spinner, int64_t now_ms, const struct palette *palette,
                         size_t columns, struct buf *out)
{
	OWNED(buf) struct buf outcome = {0};
	bool open = step->state <= STEP_RUNNING, failed = step->state == STEP_FAILED;

	buf_puts(&outcome, buf_text(&step->outcome));
	if (step->state == STEP_RUNNING && step->question)
		buf_puts(&outcome, "waits for your answer");
	else if (step->state == STEP_RUNNING && now_ms - step->started_ms >= 1000)
		text_duration(&outcome, now_ms - step->started_ms);

	size_t taken = layout_width(buf_bytes(&outcome)) + 4;

	buf_printf(out, "%s%s%s ",
	           open     ? palette->yellow
	           : failed ? palette->red
	                    : palette->green,
	           open     ? spinner
	           : failed ? "✗"
	                    : "✓",
	           palette->reset);
	layout_clip(out, buf_bytes(&step->label),
	            columns > taken + NARROWEST_LABEL ? columns - taken : NARROWEST_LABEL);
	if (outcome.n)
		buf_printf(out, "  %s%s%s", palette->dim, outcome.at, palette->reset);
	buf_puts(out, "\n");
}

static void show_lines(struct bytes lines, const char *colour, const struct palette *palette, size_t columns,
                       struct buf *out)
{
	while (lines.n) {
		buf_printf(out, "  %s│%s %s", palette->dim, palette->reset, colour);
		layout_clip(out, layout_take_line(&lines), columns > 4 ? columns - 4 : 1);
		buf_printf(out, "%s\n", palette->reset);
	}
}

static void show_diff(const struct step *step, const struct palette *palette, size_t columns, struct buf *out)
{
	OWNED(buf) struct buf painted = {0};
	const char *hunk = strstr(buf_text(&step->diff), "\n@@");
	struct bytes diff = bytes_of(hunk && step->diff.at[0] != '@' ? hunk + 1 : buf_text(&step->diff)), rest = diff;

	for (size_t i = 0; i < DIFF_LINES && rest.n; i++)
		layout_take_line(&rest);
	paint_diff(&painted, (struct bytes){diff.at, diff.n - rest.n}, palette);
	buf_puts(&painted, rest.n ? "…\n" : "");
	show_lines(buf_bytes(&painted), "", palette, columns, out);
}

void step_show(const struct step *step, const char *spinner, int64_t now_ms, const struct palette *palette,
               size_t columns, struct buf *out)
{
	struct bytes tail =
	        layout_tail(buf_bytes(&step->output), step->state == STEP_FAILED ? FAILURE_LINES : OUTPUT_LINES);
	OWNED(buf) struct buf notes = {0};

	show_heading(step, spinner, now_ms, palette, columns, out);
	if (step->output_cut || tail.n < step->output.n)
		show_lines(bytes_of("…"), palette->dim, palette, columns, out);
	show_lines(tail, palette->dim, palette, columns, out);
	if (step->state == STEP_SUCCEEDED)
		show_diff(step, palette, columns, out);
	layout_wrap(&notes, buf_bytes(&step->notes), "", "", columns > 4 ? columns - 4 : 1);
	show_lines(buf_bytes(&notes), palette->yellow, palette, columns, out);
}

void step_free(struct step *step)
{
	free(step->call);
	free(step->question);
	buf_release(&step->label);
	buf_release(&step->outcome);
	buf_release(&step->output);
	buf_release(&step->notes);
	buf_release(&step->diff);
	free(step);
}
