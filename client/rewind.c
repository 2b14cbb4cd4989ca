/* The stages, each of which may end it: find the prompt, see that the journal still has its steps, list the jobs,
 * rehearse the undo, stop the jobs, undo, and cut the conversation. Files go first, since only they can refuse. */
#include "client/rewind.h"

#include <inttypes.h>

#include "client/event.h"

#define POLL_MS 10
#define JOBS_PATIENCE_MS 10000

struct rewinder;
typedef void stage_fn(struct rewinder *rewinder);

struct rewinder {
	struct conn *conn;
	struct rewind_order order;
	struct arena *arena;
	rewind_fn *done;
	void *arg;

	const struct shape *shape; /* of the answer that is awaited, */
	void *answer;              /* where it is read to, */
	stage_fn *next;            /* and what follows */

	struct prompt_listing prompts;
	struct job_listing jobs;
	struct ancestor_list ancestors;
	struct rewound rewound;
	int64_t replayed_turn, first_step; /* the oldest step of the turns that go; 0 if they have none */
	bool first_step_is_gone, saved_notes;
	int64_t give_up_ms;
	struct rewind_result result;
};

/* A turn may have begun meanwhile, or the disk be full. */
static void give_up(struct rewinder *rewinder, struct err why)
{
	const struct undo_report *files = &rewinder->result.files;

	if (files->applied)
		err_context(&why, "files were taken back, as step %" PRId64 ", but the conversation stays",
		            files->changes.step);
	rewinder->done(rewinder->arg, NULL, &why);
}

static void on_answer(void *arg, struct frame *response, const struct err *failure)
{
	struct rewinder *rewinder = arg;
	struct err err;

	/* A workspace has no journal until something in it has changed. */
	if (failure && !(failure->code == ERR_NOT_FOUND && rewinder->shape == undo_report_shape()))
		give_up(rewinder, *failure);
	else if (response && !message_read(response->message, rewinder->shape, rewinder->answer, rewinder->arena, &err))
		give_up(rewinder, err);
	else
		rewinder->next(rewinder);
}

#define ASK(rewinder, request, type, answer, next) ask(rewinder, request, type##_shape(), (struct type *){answer}, next)

static void ask(struct rewinder *rewinder, struct message request, const struct shape *shape, void *answer,
                stage_fn *next)
{
	rewinder->shape = shape;
	rewinder->answer = answer;
	rewinder->next = next;
	conn_request(rewinder->conn, request, (struct expect){.done = on_answer, .arg = rewinder});
}

static PRINTF(3, 4) void fail(struct rewinder *rewinder, enum err_code code, const char *fmt, ...)
{
	OWNED(buf) struct buf text = {0};
	struct err err;

	BUF_ADD_FORMATTED(&text, fmt);
	err_set(&err, code, "%s", text.at);
	rewinder->done(rewinder->arg, NULL, &err);
}

static void finish(struct rewinder *rewinder)
{
	struct undo_report *files = &rewinder->result.files;

	if (rewinder->saved_notes)
		strs_add(rewinder->arena, &files->notes,
		         "the notes that those turns saved stay; `waldo memory` lists them");
	if (rewinder->first_step_is_gone) {
		files->workspace = files->workspace ?: rewinder->result.workspace;
		files->lost++;
		*LIST_PUSH(rewinder->arena, files->obstacles) = (struct obstacle){
		        OBSTACLE_LOST, files->workspace,
		        "the journal no longer has all of those steps, since it was purged or went past its limits"};
	}
	rewinder->result.branch = rewinder->rewound.branch;
	rewinder->result.prompt.text = rewinder->rewound.prompt ?: rewinder->result.prompt.text;
	rewinder->done(rewinder->arg, &rewinder->result, NULL);
}

static void ask_undo(struct rewinder *rewinder, bool dry_run, stage_fn *next)
{
	const struct rewind_order *order = &rewinder->order;

	if (order->keep_files)
		next(rewinder);
	else
		ASK(rewinder,
		    MSG(undo, rewinder->result.workspace,
		        {.session_id = rewinder->result.session,
		         .ancestors = rewinder->ancestors,
		         .from_turn = rewinder->result.prompt.turn},
		        dry_run, order->force, order->skip_conflicts),
		    undo_report, &rewinder->result.files, next);
}

static bool is_refused(struct rewinder *rewinder)
{
	const struct undo_report *files = &rewinder->result.files;

	bool in_conflict = files->conflicts && !rewinder->order.skip_conflicts;
	bool damaged = files->damaged.n && !files->files.n && !rewinder->order.force;

	return rewinder->result.refused = ((in_conflict || damaged) && !files->applied) || files->failed;
}

/* The model must not be told that its changes are gone while some stay. */
static bool files_stay(const struct rewinder *rewinder)
{
	const struct undo_report *files = &rewinder->result.files;

	return rewinder->order.keep_files || rewinder->first_step_is_gone || files->conflicts || files->lost ||
	       files->doubtful || files->damaged.n;
}

static void after_undo(struct rewinder *rewinder)
{
	const struct rewind_result *result = &rewinder->result;

	if (result->files.resumed && result->files.applied && !result->files.failed)
		ask_undo(rewinder, false, after_undo); /* that only finished an earlier one */
	else if (is_refused(rewinder) || rewinder->order.keep_conversation)
		finish(rewinder);
	else
		ASK(rewinder, MSG(rewind, result->session, result->prompt.turn, files_stay(rewinder)), rewound,
		    &rewinder->rewound, finish);
}

/* An interpreter that was started earlier still holds what those turns did in it. */
static struct job_info_list jobs_in_the_way(const struct rewinder *rewinder)
{
	struct job_info_list jobs = {0};

	FOR_EACH (job, rewinder->jobs.jobs)
		if (job->running && (job->turn >= rewinder->result.prompt.turn ||
		                     (str_eq(job->tool, "repl") && !rewinder->order.keep_conversation)))
			*LIST_PUSH(rewinder->arena, jobs) = *job;
	return jobs;
}

static void await_jobs(struct rewinder *rewinder);

static void list_jobs_again(void *arg, UNUSED struct frame *response, const struct err *failure)
{
	struct rewinder *rewinder = arg;

	if (failure && failure->code != ERR_TIMEOUT)
		rewinder->done(rewinder->arg, NULL, failure);
	else
		ASK(rewinder, MSG(jobs, rewinder->result.session), job_listing, &rewinder->jobs, await_jobs);
}

/* The pause is a subscription's deadline, since a timer could outlive the connection. */
static void await_jobs(struct rewinder *rewinder)
{
	struct job_info_list left = jobs_in_the_way(rewinder);

	if (!left.n)
		ask_undo(rewinder, false, after_undo);
	else if (clock_ms() > rewinder->give_up_ms)
		fail(rewinder, ERR_BUSY, "nothing was rewound, since job %" PRId64 " has not stopped", left.at->id);
	else
		conn_request(rewinder->conn, MSG(subscribe, rewinder->result.session, INT64_MAX),
		             (struct expect){.done = list_jobs_again, .arg = rewinder, .deadline_ms = POLL_MS});
}

static void after_rehearsal(struct rewinder *rewinder)
{
	if (is_refused(rewinder) || rewinder->order.dry_run) {
		finish(rewinder);
		return;
	}
	FOR_EACH (job, rewinder->result.jobs)
		conn_request(rewinder->conn, MSG(job_stop, rewinder->result.session, job->id), (struct expect){0});
	rewinder->give_up_ms = clock_ms() + JOBS_PATIENCE_MS;
	await_jobs(rewinder);
}

static void after_jobs(struct rewinder *rewinder)
{
	rewinder->result.jobs = jobs_in_the_way(rewinder);
	if (rewinder->order.dry_run || rewinder->result.jobs.n)
		ask_undo(rewinder, true, after_rehearsal);
	else
		after_rehearsal(rewinder);
}

static void list_jobs(struct rewinder *rewinder)
{
	ASK(rewinder, MSG(jobs, rewinder->result.session), job_listing, &rewinder->jobs, after_jobs);
}

/* After a purge, the number may be another step's. */
static void note_step(void *arg, const struct client_event *event)
{
	struct rewinder *rewinder = arg;
	const char *session = event->history_step ? event->history_step->info.session : NULL;

	rewinder->first_step_is_gone &= !str_eq(session, rewinder->result.session);
	FOR_EACH (ancestor, rewinder->ancestors)
		rewinder->first_step_is_gone &= !str_eq(session, ancestor->session);
}

static void on_history_event(void *rewinder, struct frame *event)
{
	event_deliver(event, note_step, rewinder);
}

static void on_history(void *rewinder, UNUSED struct frame *response, const struct err *failure)
{
	if (failure && failure->code != ERR_NOT_FOUND)
		give_up(rewinder, *failure);
	else
		list_jobs(rewinder);
}

static void note_event(void *arg, const struct client_event *event)
{
	struct rewinder *rewinder = arg;

	if (event->turn_started)
		rewinder->replayed_turn = event->turn_started->turn;
	if (event->notice && str_eq(event->notice->kind, "note") &&
	    rewinder->replayed_turn >= rewinder->result.prompt.turn)
		rewinder->saved_notes = true;
	if (event->command_ended && !event->command_ended->changes.rebuildable && !rewinder->first_step &&
	    rewinder->replayed_turn >= rewinder->result.prompt.turn)
		rewinder->first_step = event->command_ended->changes.step;
}

static void on_replayed_event(void *rewinder, struct frame *event)
{
	event_deliver(event, note_event, rewinder);
}

/* The journal drops its oldest steps first, and an undo cannot tell that there were more. */
static void on_replayed(void *arg, UNUSED struct frame *response, const struct err *failure)
{
	struct rewinder *rewinder = arg;

	rewinder->first_step_is_gone = rewinder->first_step && !rewinder->order.keep_files;
	if (failure)
		give_up(rewinder, *failure);
	else if (!rewinder->first_step_is_gone)
		list_jobs(rewinder);
	else
		conn_request(rewinder->conn, MSG(history, rewinder->result.workspace, .step = rewinder->first_step),
		             (struct expect){on_history, on_history_event, rewinder});
}

struct ancestor_list ancestors_of(struct prompt_info_list prompts, struct arena *arena)
{
	struct ancestor_list ancestors = {0};

	FOR_EACH (prompt, prompts)
		if (prompt->last_turn && prompt->session &&
		    (prompt == prompts.at || !str_eq(prompt[-1].session, prompt->session)))
			*LIST_PUSH(arena, ancestors) = (struct ancestor){prompt->session, prompt->last_turn};
	return ancestors;
}

static void after_prompts(struct rewinder *rewinder)
{
	const struct session_info *session = &rewinder->prompts.session;
	struct prompt_info_list all = rewinder->prompts.prompts;
	int64_t back = rewinder->order.turn ? 0 : rewinder->order.back ?: 1;

	FOR_EACH (prompt, all)
		back = prompt->turn == rewinder->order.turn ? all.at + all.n - prompt : back;
	if (session->running) {
		fail(rewinder, ERR_BUSY, "this session is in a turn; stop it, or wait for its end");
	} else if (!all.at || back < 1 || back > (int64_t)all.n) {
		fail(rewinder, ERR_NOT_FOUND, "there is no such prompt to go back before; this conversation has %zu",
		     all.n);
	} else {
		rewinder->result =
		        (struct rewind_result){session->id, session->workspace, all.at[all.n - (size_t)back], back};
		rewinder->ancestors = ancestors_of(all, rewinder->arena);
		conn_request(rewinder->conn, MSG(subscribe, session->id, .history_only = true),
		             (struct expect){on_replayed, on_replayed_event, rewinder});
	}
}

void rewind_start(struct conn *conn, struct rewind_order order, struct arena *arena, rewind_fn *done, void *arg)
{
	struct rewinder *rewinder = arena_alloc(arena, sizeof(*rewinder));

	*rewinder = (struct rewinder){conn, order, arena, done, arg};
	ASK(rewinder, MSG(prompts, order.session), prompt_listing, &rewinder->prompts, after_prompts);
}

json_t *rewind_to_json(const struct rewind_result *result)
{
	json_t *json = message_to_json(MSG(job_listing, result->jobs));

	json_object_update_new(json,
	                       xchecked(json_pack("{so so so sI so sb ss*}", "session", json_of_text(result->session),
	                                          "workspace", json_of_text(result->workspace), "prompt",
	                                          message_to_json(MSG_OF(prompt_info, &result->prompt)), "prompts",
	                                          (json_int_t)result->prompts, "files",
	                                          message_to_json(MSG_OF(undo_report, &result->files)), "refused",
	                                          result->refused, "branch", result->branch)));
	return json;
}

struct awaiting {
	bool done;
	const struct rewind_result *result;
	struct err *err;
};

static void on_awaited(void *arg, const struct rewind_result *result, const struct err *err)
{
	struct awaiting *awaiting = arg;

	awaiting->done = true;
	awaiting->result = result;
	if (err)
		*awaiting->err = *err;
}

const struct rewind_result *rewind_wait(struct conn *conn, struct rewind_order order, struct arena *arena,
                                        struct err *err)
{
	struct loop *loop = conn_loop(conn);
	struct awaiting awaiting = {.err = err};

	rewind_start(conn, order, arena, on_awaited, &awaiting);
	while (!awaiting.done)
		loop_once(loop);
	return awaiting.result;
}
