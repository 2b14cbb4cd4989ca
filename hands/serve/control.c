/* What a client does to work that is under way: steers a turn, and lists, makes and stops jobs. Any client may, as any
 * may answer a question or stop a turn. None of it widens what that work can do. */
#include <inttypes.h>

#include "hands/command/command.h"
#include "hands/helpers/brain.h"
#include "hands/serve/serve.h"
#include "hands/session/events.h"
#include "hands/session/secrets.h"
#include "hands/session/turn.h"
#include "proto/turns.h"

#define STEER_MAX_BYTES MIB

struct steering {
	struct hands *hands;
	struct call *call;
	struct steer request;
};

/* Only the brain knows whether the model will take another step. */
static void on_steered(void *arg, UNUSED struct frame *response, const struct err *failure)
{
	const struct steering *steering = arg;
	struct session *session = session_live(steering->hands, steering->request.session);

	if (failure) {
		call_fail(steering->call, failure);
		return;
	}
	if (session)
		events_publish(session, MSG(steered, steering->request.text));
	call_reply(steering->call, MSG(ok));
}

bool on_steer(struct peer *peer, struct call *call, struct steer *request, struct err *err)
{
	struct steering *steering = arena_alloc(&call->arena, sizeof(*steering));
	struct session *session;
	const struct session_record *record = session_find(peer->hands, request->session, &session, &call->arena, err);

	if (!record)
		return false;
	if (!request->text[strspn(request->text, " \t\r\n")])
		return err_set(err, ERR_INVALID, "the message is empty");
	if (strlen(request->text) > STEER_MAX_BYTES)
		return err_set(err, ERR_LIMIT, "a message is at most 1 MiB; put it in a file, and name that");
	if (!session || !session->turn || !*session->turn->token || !turn_is_task(session->turn->kind))
		return err_set(err, ERR_NOT_FOUND,
		               "no task is running in this session; `waldo run --resume %s` starts one",
		               record->info.id);
	*steering = (struct steering){peer->hands,
	                              call,
	                              {arena_text(&call->arena, record->info.id),
	                               session_masked(session, bytes_of(request->text), &call->arena)}};
	brain_ask(peer->hands->brain, MSG_OF(steer, &steering->request),
	          (struct expect){.done = on_steered, .arg = steering, .deadline_ms = BRAIN_ANSWER_MS});
	return true;
}

bool on_background(struct peer *peer, struct call *call, struct background *request, struct err *err)
{
	struct session *session;

	if (!session_find(peer->hands, request->session, &session, &call->arena, err))
		return false;
	if (!session || !commands_background(session))
		return err_set(err, ERR_NOT_FOUND, "no command is running that could go on as a job");
	return call_answer(call, MSG(ok));
}

static bool is_listed(const struct command *command)
{
	return command->run && command->run->is_job && command->request.kind != REQUEST_PLUGIN;
}

static int oldest_first(const void *a, const void *b)
{
	return order_of(((const struct job_info *)a)->id, ((const struct job_info *)b)->id);
}

bool on_jobs(struct peer *peer, struct call *call, struct jobs *request, struct err *err)
{
	struct job_info_list jobs = {0};
	struct session *session;

	if (!session_find(peer->hands, request->session, &session, &call->arena, err))
		return false;
	EACH_LINKED (command, session ? session->commands : NULL) {
		const struct request *job = &command->request;
		const struct run *run = command->run;

		if (!is_listed(command))
			continue;

		/* The rest of an interpreter's argv is its driver. */
		struct strs argv = {job->label.at, str_eq(job->exec.tool, "repl") ? 1 : job->label.n};

		*LIST_PUSH(&call->arena, jobs) = (struct job_info){job->id,
		                                                   job->exec.tool,
		                                                   argv,
		                                                   run->launch.step.turn,
		                                                   run->state != RUN_GONE,
		                                                   run->outcome.news.exit_code,
		                                                   run->outcome.news.signal,
		                                                   run_time_us(run)};
	}
	LIST_SORT(jobs, oldest_first);
	return call_answer(call, MSG(job_listing, jobs));
}

bool on_job_stop(struct peer *peer, struct call *call, struct job_stop *request, struct err *err)
{
	struct session *session;

	if (!session_find(peer->hands, request->session, &session, &call->arena, err))
		return false;
	EACH_LINKED (command, session ? session->commands : NULL) {
		if (!is_listed(command) || command->request.id != request->id)
			continue;
		if (command->run->state != RUN_GONE && command->request.caller.is_brain)
			store_add_note(peer->hands, session->record.info.id,
			               arena_format(&call->arena, "The user stopped job %" PRId64 ".", request->id),
			               IGNORED);
		command_cancel(command);
		return call_answer(call, MSG(ok));
	}
	return err_set(err, ERR_NOT_FOUND, "there is no job %" PRId64 "; a job ends with its session", request->id);
}
