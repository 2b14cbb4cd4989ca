#include "cli/terminal/step.h"

#include <inttypes.h>

#include "cli/terminal/report.h"
#include "cli/terminal/table.h"
#include "common/json.h"
#include "common/text.h"
#include "common/tools.h"
#include "proto/frame.h"

#define LABEL_MAX_BYTES KIB
#define OUTPUT_KEPT (4 * KIB)
#define USERS_OUTPUT_KEPT (128 * KIB) /* all that events have of it */
#define DENIALS_SHOWN 3

static void add_brief(struct buf *out, const char *text)
{
	text_visible_line(out, (struct bytes){text, text_cut(bytes_of(text), LABEL_MAX_BYTES)});
}

void step_called(struct step *step, const struct tool_call *call)
{
	static const char *const subjects[] = {"command", "pattern", "path", "url", "code", "query", "prompt", "text"};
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

void step_delegated(struct step *step, const struct task_started *started, int64_t now_ms)
{
	step->names = xstrdup(started->task ?: "");
	step->state = STEP_RUNNING;
	step->started_ms = now_ms;
	buf_truncate(&step->label, 0);
	add_brief(&step->label, step->names);
	buf_puts(&step->label, started->read_only ? " (read-only): " : ": ");

	const char *prompt = started->prompt ?: "";

	text_visible_line(&step->label, (struct bytes){prompt, text_cut((struct bytes){prompt, strcspn(prompt, "\r\n")},
	                                                                LABEL_MAX_BYTES)});
}

void step_diffed(struct step *step, const struct command_diff *diff)
{
	buf_truncate(&step->diff, 0);
	buf_puts(&step->diff, diff->diff);
}

static size_t last_line_start(const struct buf *text)
{
	size_t start = text->n;

	while (start && text->at[start - 1] != '\n')
		start--;
	return start;
}

/* After a carriage return, a progress bar writes its line anew. */
static void add_to_log(struct step_log *log, bool is_errors, struct bytes bytes)
{
	OWNED(buf) struct buf safe = {0};

	log->scrubs[is_errors].keeps_returns = true;
	scrub_feed(&log->scrubs[is_errors], bytes, &safe);
	for (const char *at = buf_text(&safe); *at;) {
		size_t n = strcspn(at, "\r");

		if (n && log->after_return && *at != '\n')
			buf_truncate(log->text, last_line_start(log->text));
		buf_add(log->text, at, n);
		log->after_return = at[n] == '\r';
		at += n + log->after_return;
	}
}

void step_log_add(struct step_log *log, struct bytes bytes)
{
	add_to_log(log, false, bytes);
}

static void add_output(struct step *step, bool is_errors, struct bytes bytes)
{
	size_t kept = step->is_users ? USERS_OUTPUT_KEPT : OUTPUT_KEPT;

	step->log.text = &step->output;
	add_to_log(&step->log, is_errors, bytes);
	if (step->output.n > 2 * kept) {
		buf_drop(&step->output, text_cut(buf_bytes(&step->output), step->output.n - kept));
		step->output_cut = true;
	}
}

void step_output(struct step *step, const struct command_output *output)
{
	add_output(step, output->stream == OS_STDERR, output->data);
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

void step_describe_end(struct buf *out, const struct command_ended *ended)
{
	if (ended->running)
		buf_printf(out, "goes on as job %" PRId64, ended->command);
	else if (ended->timed_out || ended->cancelled)
		buf_puts(out, ended->timed_out ? "timed out" : "stopped");
	else if (ended->signal)
		buf_printf(out, "signal %" PRId64, ended->signal);
	else if (ended->exit_code)
		buf_printf(out, "exit %" PRId64, ended->exit_code);
}

void step_ended(struct step *step, const struct command_ended *ended)
{
	OWNED(buf) struct buf how = {0}, counts = {0}, time = {0};

	step_describe_end(&how, ended);
	step->is_job = ended->running;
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

bool step_is_command(const struct step *step)
{
	return step->command && str_starts(buf_text(&step->label), "$ ");
}

static void add_tally(struct step *step, int64_t now_ms)
{
	OWNED(buf) struct buf tally = {0};

	buf_printf(&tally, "%zu step%s · ", step->deed_count, step->deed_count == 1 ? "" : "s");
	text_duration(&tally, now_ms - step->started_ms);
	add_outcome(step, tally.at);
}

void step_answered(struct step *step, const struct tool_result *result, int64_t now_ms)
{
	bool unexplained = !step->output.n && !step->notes.n && !str_starts(buf_text(&step->label), "$ ");
	OWNED(buf) struct buf how = {0};

	step->result = xstrdup(result->text ?: "");
	if (step_is_command(step) && step->state == STEP_RUNNING && !result->failed) {
		step_describe_end(&how, &(struct command_ended){step->command, .running = true});
		add_outcome(step, how.at);
		step->is_job = true;
	}
	if (step->state != STEP_FAILED)
		step->state = result->failed ? STEP_FAILED : STEP_SUCCEEDED;
	if (step->names)
		add_tally(step, now_ms);
	else if ((unexplained && (result->failed || !step->command)) ||
	         (step->is_users && !step->command && !step->notes.n))
		add_output(step, false, bytes_of(result->text));
}

void step_free(struct step *step)
{
	free(step->call);
	free(step->question);
	free(step->result);
	free(step->names);
	free(step->agent);
	buf_release(&step->deeds);
	buf_release(&step->label);
	buf_release(&step->outcome);
	buf_release(&step->output);
	buf_release(&step->notes);
	buf_release(&step->diff);
	free(step);
}
