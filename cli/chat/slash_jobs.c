/* /jobs and /output: what runs in the background, and all that a step has printed. */
#include <inttypes.h>

#include "cli/chat/lend.h"
#include "cli/chat/slash.h"
#include "cli/terminal/report.h"
#include "cli/terminal/table.h"
#include "common/text.h"

static void on_jobs(void *arg, struct frame *response, UNUSED const struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct chat *chat = arg;
	struct job_listing listing;

	chat->jobs_request = 0;
	if (!response || !MSG_READ(response->message, job_listing, &listing, &arena, IGNORED))
		return;
	chat->jobs = 0;
	FOR_EACH (job, listing.jobs)
		chat->jobs += job->running;
	console_refresh(chat->console);
}

void jobs_recount(struct chat *chat)
{
	struct conn *conn = chat->cli->client.conn;

	if (chat->jobs_request)
		conn_forget(conn, chat->jobs_request);
	chat->jobs_request =
	        conn_request(conn, MSG(jobs, chat->session.id), (struct expect){.done = on_jobs, .arg = chat});
}

static bool fetch_log(struct chat *chat, int64_t command, struct buf *out, struct err *err)
{
	struct step_log log = {out};
	struct log_piece piece = {0};

	do {
		OWNED(arena) struct arena arena = {0};

		if (!CHAT_ASK(chat, MSG(command_log, chat->session.id, command, piece.more), log_piece, &piece, &arena,
		              err))
			return false;
		step_log_add(&log, piece.data);
	} while (piece.more);
	return true;
}

/* `label` and `body` are safe. */
static bool page(struct chat *chat, const char *label, struct bytes body, struct err *err)
{
	const struct palette *palette = chat->view.palette;
	OWNED(buf) struct buf text = {0};

	buf_printf(&text, "%s%s%s\n", palette->bold, label, palette->reset);
	buf_add(&text, body.at, body.n);
	buf_end_line(&text);
	if (body.n)
		return lend_to_pager(chat, buf_bytes(&text), err);
	buf_printf(&text, "%sno output%s\n", palette->dim, palette->reset);
	chat_show(chat, buf_bytes(&text));
	return true;
}

/* A copy, since the step may end, or be forgotten, while the loop runs. */
struct opening {
	const char *label, *result, *output, *diff, *deeds;
	int64_t command; /* 0 unless hands has its output */
};

static struct opening *opening_of(const struct step *step, struct arena *arena)
{
	struct opening *opening = arena_alloc(arena, sizeof(*opening));

	*opening = (struct opening){arena_text(arena, buf_text(&step->label)),
	                            arena_text(arena, step->result),
	                            arena_text(arena, buf_text(&step->output)),
	                            arena_text(arena, step->state == STEP_SUCCEEDED ? buf_text(&step->diff) : ""),
	                            arena_text(arena, buf_text(&step->deeds)),
	                            step_is_command(step) ? step->command : 0};
	return opening;
}

/* Hands lets go of a command's output with the session. What the model got is then all that is left. */
static bool open_step(struct chat *chat, const struct opening *step, struct err *err)
{
	OWNED(buf) struct buf body = {0}, result = {0};

	if (step->command && fetch_log(chat, step->command, &body, IGNORED))
		return page(chat, step->label, buf_bytes(&body), err);
	buf_truncate(&body, 0);
	if (step->command)
		buf_puts(&body, "The whole output is no longer kept. This is what the model got.\n");
	buf_puts(&body, step->deeds);
	step_log_add(&(struct step_log){&result}, bytes_of(step->result ?: step->output));
	buf_puts(&body, buf_text(&result));
	buf_end_line(&body);
	paint_diff(&body, bytes_of(step->diff), chat->view.palette);
	return page(chat, step->label, buf_bytes(&body), err);
}

bool open_latest_step(struct chat *chat, UNUSED const char *rest, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	const struct step *step = view_running_command(&chat->view) ?: chat->view.past;

	return step ? open_step(chat, opening_of(step, &arena), err)
	            : err_set(err, ERR_NOT_FOUND, "no step has run yet");
}

static void offer_step(struct picker *picker, const struct step *step, struct arena *arena)
{
	const char *label = step->agent ? arena_format(arena, "%s: %s", step->agent, step->label.at) : step->label.at;

	offers_add(arena, &picker->all, label, step->state == STEP_RUNNING ? "running" : buf_text(&step->outcome),
	           opening_of(step, arena));
}

bool slash_output(struct chat *chat, UNUSED const char *rest, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(picker) struct picker picker = {"Open which step?"};

	EACH_LINKED (step, chat->view.steps)
		if (step->state == STEP_RUNNING && step_is_command(step))
			offer_step(&picker, step, &arena);
	EACH_LINKED (step, chat->view.past)
		offer_step(&picker, step, &arena);
	if (!picker.all.n)
		return err_set(err, ERR_NOT_FOUND, "no step has run yet");

	const struct offer *taken = chat_pick(chat, &picker);

	return !taken || open_step(chat, taken->value, err);
}

const char *job_label(const struct job_info *job, struct arena *arena)
{
	OWNED(buf) struct buf text = {0};

	buf_printf(&text, "job %" PRId64 ": ", job->id);
	if (report_shell_line(job->argv))
		text_visible_line(&text, bytes_of(report_shell_line(job->argv)));
	else
		text_quote_argv(&text, job->argv);
	return arena_text(arena, text.at);
}

static const char *job_state(const struct job_info *job, struct arena *arena)
{
	OWNED(buf) struct buf text = {0};

	if (!job->running)
		step_describe_end(&text, &(struct command_ended){.exit_code = job->exit_code, .signal = job->signal});
	buf_puts(&text, job->running ? "running · " : text.n ? " · " : "done · ");
	text_duration(&text, job->duration_us / 1000);
	return arena_text(arena, text.at);
}

static bool handle_job(struct chat *chat, const struct job_info *job, struct arena *arena, struct err *err)
{
	OWNED(picker) struct picker picker = {job_label(job, arena)};
	OWNED(buf) struct buf log = {0};

	offers_add(arena, &picker.all, "Show its output", NULL, NULL);
	offers_add(arena, &picker.all, "Stop it", NULL, job);

	const struct offer *taken = job->running ? chat_pick(chat, &picker) : picker.all.at;

	if (!taken)
		return true;
	if (taken->value)
		return cli_tell(chat->cli, MSG(job_stop, chat->session.id, job->id), err);
	return fetch_log(chat, job->id, &log, err) && page(chat, picker.title, buf_bytes(&log), err);
}

bool slash_jobs(struct chat *chat, UNUSED const char *rest, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(picker) struct picker picker = {"Show or stop which job?"};
	struct job_listing listing = {0};

	if (chat->used && !CHAT_ASK(chat, MSG(jobs, chat->session.id), job_listing, &listing, &arena, err))
		return false;
	for (int running = 1; running >= 0; running--)
		FOR_EACH (job, listing.jobs)
			if (job->running == running)
				offers_add(&arena, &picker.all, job_label(job, &arena), job_state(job, &arena), job);
	if (!picker.all.n) {
		chat_say(chat, "There are no jobs. Ctrl-B makes one of a command that is running.");
		return true;
	}

	const struct offer *taken = chat_pick(chat, &picker);

	return !taken || handle_job(chat, taken->value, &arena, err);
}
