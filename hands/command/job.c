/* The job request: input to, and output from, a command that goes on in the background. */
#include "common/text.h"
#include "hands/command/input.h"
#include "hands/routes.h"

/* Each input is a step of its own in the journal, so a mark comes before it and after. */
enum phase { PHASE_OPENING, PHASE_WAITING, PHASE_CLOSING };

struct visit {
	struct call *call;
	struct job request;
	struct command *command;
	enum phase phase;
	struct timer *timer;
	bool from_brain, time_is_up;
	int64_t searched; /* of the output, for `until` */
};

static bool gives_input(const struct visit *visit)
{
	return visit->request.input.n > 0;
}

/* How much of the recent output ends with the last `until` in it; 0 if there is none. */
static size_t through_last_match(const struct spool *spool, const char *until, int64_t skip)
{
	struct bytes all = spool_recent(spool), needle = bytes_of(until);
	size_t fresh = (size_t)(spool->size - skip) + needle.n, from = fresh < all.n ? all.n - fresh : 0, end = 0;

	for (const char *at; needle.n && (at = text_find((struct bytes){all.at + from, all.n - from}, needle));)
		from = end = (size_t)(at - all.at) + needle.n;
	return end;
}

static bool has_waited_enough(struct visit *visit)
{
	const struct spool *spool = &visit->command->outputs[0];

	if (spool_withholds(spool, bytes_of(visit->request.until)))
		command_flush(visit->command, OS_STDOUT);

	bool matched = through_last_match(spool, visit->request.until, visit->searched) > 0;

	visit->searched = spool->size;
	return matched || visit->time_is_up || visit->command->state == COMMAND_GONE ||
	       spool_recent(spool).n >= SPOOL_WHOLE_MAX;
}

static size_t whole_length(const struct visit *visit)
{
	const struct spool *spool = &visit->command->outputs[0];
	size_t matched = through_last_match(spool, visit->request.until, 0), all = spool_recent(spool).n;

	if (matched)
		return matched;
	return !visit->request.until || visit->command->state == COMMAND_GONE || all >= SPOOL_WHOLE_MAX ? all : 0;
}

static void answer(struct visit *visit)
{
	struct command *command = visit->command;
	struct session *session = command->session;
	struct call *call = visit->call;
	struct result result = command_result(command, whole_length(visit), &call->arena);
	struct err ignored;

	if (gives_input(visit))
		audit_write(session->hands->audit,
		            MSG(audit_result, .session = session->record.info.id, .command = command->id,
		                .exit_code = result.exit_code, .signal = result.signal, .denials = result.denials,
		                .changes = result.changes),
		            &ignored);
	timer_free(visit->timer);
	command_unfollow(command);
	call_reply(call, MSG_OF(result, &result));
}

static void advance(void *arg)
{
	struct visit *visit = arg;
	struct command *command = visit->command;

	if (visit->phase == PHASE_OPENING && (!command->marks || visit->call->cancelled)) {
		if (!visit->call->cancelled)
			command_write(command, visit->request.input, visit->request.end_input);
		visit->phase = PHASE_WAITING;
	}
	if (visit->phase == PHASE_WAITING && has_waited_enough(visit)) {
		command_mark(command, command->order.shown);
		visit->phase = PHASE_CLOSING;
	}
	if (visit->phase == PHASE_CLOSING && (!(command->marks || command->checks) || visit->call->cancelled))
		answer(visit);
}

static void on_time(void *arg)
{
	struct visit *visit = arg;

	visit->time_is_up = true;
	advance(visit);
}

static void abandon(void *arg)
{
	struct visit *visit = arg;

	/* An interpreter is at work only for the call that is being cancelled. */
	if (gives_input(visit) && visit->phase == PHASE_WAITING && str_eq(visit->command->order.exec.tool, "repl"))
		command_cancel(visit->command);
	visit->call->cancelled = true;
	on_time(visit);
}

/* The newest, since a name is free again once its job has ended. */
static struct command *find_job(const struct session *session, const struct job *request, bool for_brain)
{
	EACH_LINKED (command, session->commands)
		if (command->is_job && !command->collected && (command->order.from_brain || !for_brain) &&
		    (request->name ? str_eq(command->order.exec.name, request->name) : command->id == request->id))
			return command;
	return NULL;
}

static bool admit_input(struct visit *visit, struct err *err)
{
	struct job *request = &visit->request;

	if (!input_admit_to_job(visit->command, visit->from_brain, &request->input, &request->label,
	                        &visit->call->arena, err))
		return false;
	command_mark(visit->command, STRS(visit->command->order.exec.tool, request->label));
	return true;
}

void on_job(struct peer *peer, struct call *call)
{
	struct visit *visit = arena_alloc(&call->arena, sizeof(*visit));
	const struct job *request = &visit->request;
	struct session *session;
	struct err err;

	if (!CALL_READ(call, job, &visit->request) ||
	    !(session = session_of(peer, call, request->session, request->token)))
		return;

	struct command *command = find_job(session, request, peer->role == PEER_BRAIN);

	session_learn_secrets(session);
	visit->call = call;
	visit->command = command;
	visit->from_brain = peer->role == PEER_BRAIN;
	if (command && request->kill)
		command_cancel(command);
	if (!command) {
		call_refuse(call, ERR_NOT_FOUND, "there is no such job; a job ends with its session");
	} else if (command->follower.changed && request->kill) {
		call_reply(call, MSG(result, .exit_code = -1, .cancelled = true));
	} else if (command->follower.changed) {
		call_refuse(call, ERR_BUSY, "another request is waiting on this job");
	} else if (gives_input(visit) ? !admit_input(visit, &err)
	                              : request->end_input && !input_may_drive(command, visit->from_brain, &err)) {
		call_fail(call, &err);
	} else {
		visit->timer = timer_new(peer->hands->loop, on_time, visit);
		if (!request->kill)
			timer_set(visit->timer, request->wait_ms);
		command->follower = (struct follower){advance, visit->from_brain ? abandon : NULL, visit};
		call->on_cancel = abandon;
		call->arg = visit;
		advance(visit);
	}
}
