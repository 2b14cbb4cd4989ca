/* The job request: input to, and output from, a command that goes on in the background. */
#include "hands/command/command.h"
#include "hands/command/input.h"
#include "hands/serve/serve.h"

/* Each input is a step of its own in the journal, so a mark comes before it and after. */
enum phase { PHASE_OPENING, PHASE_WAITING, PHASE_CLOSING, PHASE_TAKING };

struct visit {
	struct call *call;
	struct job request;
	struct command *command;
	enum phase phase;
	struct timer *timer;
	bool time_is_up;
	int64_t began_ms, held_since_ms, held_ms;
};

/* The wait stands still while the user is asked. */
static void keep_time(struct visit *visit)
{
	bool held = visit->command->run->held;

	if (held && timer_pending(visit->timer) && visit->request.wait_ms > 0) {
		timer_stop(visit->timer);
		visit->held_since_ms = clock_ms();
	} else if (visit->held_since_ms && (!held || visit->phase > PHASE_WAITING)) {
		visit->held_ms += clock_ms() - visit->held_since_ms;
		visit->held_since_ms = 0;
		timer_set(visit->timer, visit->request.wait_ms - (clock_ms() - visit->began_ms - visit->held_ms));
	}
}

static void answer(struct visit *visit)
{
	struct run *run = visit->command->run;
	struct result result = run_result(run);

	result.held_ms = visit->held_ms;
	outcome_audit(&run->outcome, visit->request.input.n);
	timer_free(visit->timer);
	command_unfollow(visit->command);
	call_reply(visit->call, MSG_OF(result, &result));
}

static void advance(void *arg)
{
	struct visit *visit = arg;
	const struct job *request = &visit->request;
	struct run *run = visit->command->run;
	bool cancelled = visit->call->cancelled;

	if (visit->phase == PHASE_OPENING && (!run->marks || cancelled)) {
		if (!cancelled)
			run_write(run, request->input, request->end_input);
		run_watch(run, request->until);
		visit->phase = PHASE_WAITING;
	}
	if (visit->phase == PHASE_WAITING && (run->heard || visit->time_is_up || run->state == RUN_GONE)) {
		run_mark(run, run->request->label);
		visit->phase = PHASE_CLOSING;
	}
	keep_time(visit);
	if (visit->phase == PHASE_CLOSING && ((!run->marks && run_is_settled(run)) || cancelled)) {
		visit->phase = PHASE_TAKING;
		run_take(run, request->until);
	}
	if (visit->phase == PHASE_TAKING && (cancelled ? !run->takes : run_is_settled(run)))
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
	struct run *run = visit->command->run;

	/* An interpreter is at work only for the call that is being cancelled. */
	if (visit->request.input.n && visit->phase == PHASE_WAITING && str_eq(run->request->exec.tool, "repl"))
		run_cancel(run);
	visit->call->cancelled = true;
	on_time(visit);
}

/* The newest, since a name is free again once its job has ended. */
static struct command *find_job(const struct caller *caller, const struct job *wanted)
{
	EACH_LINKED (command, caller->session->commands) {
		const struct request *request = &command->request;

		if (command->run && command->run->is_job && !command->run->spent &&
		    (request->caller.is_brain || !caller->is_brain) &&
		    (request->caller.looks_only || !caller->looks_only) &&
		    (wanted->name ? str_eq(request->exec.name, wanted->name) : request->id == wanted->id))
			return command;
	}
	return NULL;
}

static bool admit(struct visit *visit, const struct caller *caller, struct err *err)
{
	struct job *request = &visit->request;
	struct run *run = visit->command->run;

	if (!decision_learn_secrets(&visit->command->decision, caller, err))
		return false;
	if (!request->input.n)
		return !request->end_input || input_may_drive(run, caller, err);
	if (!input_admit_to_job(run, caller, &request->input, &request->label, &visit->call->arena, err))
		return false;
	run_mark(run, STRS(run->request->exec.tool, request->label));
	return true;
}

bool on_job(struct peer *peer, struct call *call, struct job *request, struct err *err)
{
	struct visit *visit = arena_alloc(&call->arena, sizeof(*visit));
	struct command *command;
	struct caller caller;

	if (!caller_of(peer, request->session, request->token, &caller, err))
		return false;
	caller = caller_narrowed(caller, request->agent);
	if (!(command = find_job(&caller, request)))
		return err_set(err, ERR_NOT_FOUND, "there is no such job; a job ends with its session");
	if (request->kill)
		command_cancel(command);
	if (command->follower.changed)
		return request->kill ? call_answer(call, MSG(result, .exit_code = -1, .cancelled = true))
		                     : err_set(err, ERR_BUSY, "another request is waiting on this job");
	*visit = (struct visit){call, *request, command, .began_ms = clock_ms()};
	if (!admit(visit, &caller, err))
		return false;
	visit->timer = timer_new(peer->hands->loop, on_time, visit);
	if (!request->kill)
		timer_set(visit->timer, request->wait_ms);
	command->follower = (struct follower){advance, caller.is_brain ? abandon : NULL, .arg = visit};
	call->on_cancel = abandon;
	call->arg = visit;
	advance(visit);
	return true;
}
