/* The tool `repl`: an interpreter is a named job that runs one of the drivers in data/.
 *
 * A driver reads one request a line, {"code", "mark"}, and after the code's output prints MARK_START, the status and
 * the request's mark. It has no clock, since only hands knows when it is held. An empty line makes it stop the code
 * where it can, which keeps the state; where it cannot, it is killed here. Hands kills it when a turn ends in the
 * middle of a request. */
#include <inttypes.h>

#include "brain/tools/tool.h"
#include "common/os/process.h"
#include "common/text.h"

#define MARK_START "\036waldo:"
#define GRACE_MS 2000
#define MAX_LABEL_BYTES 4096

extern const char brain_tools_data_repl_py[], brain_tools_data_repl_js[];

static const struct language {
	const char *name, *job, *program, *other_program, *option, *driver;
} languages[] = {
        {"python", "repl-python", "python3", "python", "-c", brain_tools_data_repl_py},
        {"javascript", "repl-javascript", "node", "nodejs", "-e", brain_tools_data_repl_js},
};

struct evaluation {
	const struct language *language;
	char mark[17];
	int starts; /* how many programs were tried for it */
	bool late;  /* it was told to stop */
};

static void on_evaluated(struct use *use, struct frame *response, const struct err *err);
static void start_interpreter(struct use *use);

static void send_line(struct use *use, struct bytes line, const char *label, int64_t wait_ms)
{
	const struct evaluation *evaluation = use->state;

	use_ask(use,
	        MSG(job, .token = use->scope->think.token, .call = use->id, .name = evaluation->language->job,
	            .input = line, .label = label, .until = evaluation->mark, .wait_ms = wait_ms),
	        on_evaluated);
}

static void evaluate(struct use *use)
{
	OWNED(buf) struct buf line = {0}, label = {0};
	const struct evaluation *evaluation = use->state;
	OWNED(json)
	json_t *request =
	        json_pack("{sO ss}", "code", json_object_get(use->arguments, "code"), "mark", evaluation->mark);
	struct bytes code = member_bytes(use->arguments, "code");

	json_append(&line, request);
	buf_puts(&line, "\n");
	text_repair(&label, (struct bytes){code.at, text_cut(code, MAX_LABEL_BYTES)});
	send_line(use, buf_bytes(&line), buf_text(&label), limit_ms(use->scope->settings.repl_seconds));
}

/* Deals with a program that was not found; false for any other result. */
static bool handle_missing(struct use *use, const struct result *result)
{
	const struct evaluation *evaluation = use->state;

	if (!evaluation->starts || result->running || result->exit_code != STATUS_NO_PROGRAM || !result->err.text.n)
		return false;
	if (evaluation->starts == 1)
		start_interpreter(use);
	else
		use_fail(use, "`%s` is not installed, or not on the PATH, so nothing was run.",
		         evaluation->language->program);
	return true;
}

static void on_started(struct use *use, struct frame *response, const struct err *err)
{
	struct result result;

	if (!USE_READ(use, response, err, result, &result) || handle_missing(use, &result))
		return;
	if (result.running) {
		evaluate(use);
		return;
	}
	report_output(use, &result);
	report_ending(use, &result);
	use_fail(use, "The interpreter did not start, so nothing was run.");
}

static void start_interpreter(struct use *use)
{
	struct evaluation *evaluation = use->state;
	const struct language *language = evaluation->language;

	/* There, python3 is mostly a stub that opens the Store. */
	bool swapped = str_eq(use->scope->think.os, "Windows") && str_eq(language->name, "python");
	const char *program = (evaluation->starts++ > 0) != swapped ? language->other_program : language->program;

	use_ask(use,
	        MSG(exec, .token = use->scope->think.token, .call = use->id, .tool = "repl",
	            .argv = STRS(program, language->option, language->driver), .background = true,
	            .name = language->job),
	        on_started);
}

/* Tells the model that its variables are gone, if it had any. */
static void note_restart(struct use *use)
{
	const struct evaluation *evaluation = use->state;
	struct conversation *conversation = use->scope->session->conversation;
	struct err ignored; /* without the fact, only a later remark is lost */

	if (!evaluation->starts)
		return;
	if (conversation_recall(conversation, evaluation->language->job))
		use_remark(use, "the interpreter was restarted; nothing from earlier calls is defined");
	else
		conversation_remember(conversation, evaluation->language->job, bytes_of("used"), &ignored);
}

/* Removes this request's mark from the output, and gives its status. NULL if it is not there. */
static const char *take_status(struct use *use, struct excerpt *out)
{
	static const char *const statuses[] = {"ok", "error", "timeout"};
	const struct evaluation *evaluation = use->state;

	for (size_t i = 0; i < countof(statuses); i++) {
		const char *mark = arena_format(&use->arena, MARK_START "%s:%s", statuses[i], evaluation->mark);
		const char *at = text_find(out->text, bytes_of(mark));

		if (at) {
			size_t before = (size_t)(at - out->text.at), after = out->text.n - before - strlen(mark);
			char *text = arena_copy(&use->arena, out->text.at, out->text.n);

			memmove(text + before, text + out->text.n - after, after + 1);
			out->text = (struct bytes){text, before + after};
			return statuses[i];
		}
	}
	return NULL;
}

static struct job kill_order(const struct use *use)
{
	const struct evaluation *evaluation = use->state;

	return (struct job){.token = use->scope->think.token,
	                    .call = use->id,
	                    .name = evaluation->language->job,
	                    .kill = true,
	                    .wait_ms = GRACE_MS};
}

static void on_killed(struct use *use, UNUSED struct frame *response, UNUSED const struct err *err)
{
	use_fail(use, "[timed out after %" PRId64 " s. The interpreter was killed, and its state is lost]",
	         use->scope->settings.repl_seconds);
}

static void on_evaluated(struct use *use, struct frame *response, const struct err *err)
{
	struct evaluation *evaluation = use->state;
	struct result result;

	if (!USE_READ(use, response, err, result, &result) || handle_missing(use, &result))
		return;

	const char *status = take_status(use, &result.out);
	struct job kill = kill_order(use);

	if (!evaluation->late)
		note_restart(use);
	report_output(use, &result);
	use->stopped |= !status || str_eq(status, "timeout") || (str_eq(status, "error") && result.denials.n);
	if (status) {
		if (str_eq(status, "timeout"))
			use_remark(use, "timed out after %" PRId64 " s; the state is kept",
			           use->scope->settings.repl_seconds);
		if (!use->text.n)
			use_remark(use, "no output");
		use_finish(use, !str_eq(status, "ok"));
	} else if (result.running && !evaluation->late) {
		evaluation->late = true;
		send_line(use, bytes_of("\n"), "(stop: its time is up)", GRACE_MS);
	} else if (result.running) {
		use_ask(use, MSG_OF(job, &kill), on_killed);
	} else {
		report_ending(use, &result);
		use_fail(use, "[the interpreter ended, and its state is lost; the next call starts a new one]");
	}
}

/* An interpreter may have ended since the last call, and code that is sent to it would be lost. */
static void on_looked_up(struct use *use, struct frame *response, const struct err *err)
{
	struct job kill = kill_order(use);
	struct result result = {0};

	if ((response || err->code != ERR_NOT_FOUND) && !USE_READ(use, response, err, result, &result))
		return;
	report_output(use, &result);
	if (!result.running)
		start_interpreter(use);
	else if (result.cancelled)
		use_ask(use, MSG_OF(job, &kill), on_looked_up);
	else
		evaluate(use);
}

void repl_start(struct use *use)
{
	struct evaluation *evaluation = use->state = arena_alloc(&use->arena, sizeof(*evaluation));

	for (size_t i = 0; i < countof(languages); i++)
		if (str_eq(languages[i].name, json_text_at(use->arguments, "language")))
			evaluation->language = &languages[i];
	random_hex(evaluation->mark, sizeof(evaluation->mark));
	use_ask(use, MSG(job, .token = use->scope->think.token, .call = use->id, .name = evaluation->language->job),
	        on_looked_up);
}
