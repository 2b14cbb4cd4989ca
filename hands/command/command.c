#include "hands/command/command.h"

#include <inttypes.h>
#include <sodium.h>

#include "hands/command/launch.h"
#include "hands/helpers/gate.h"
#include "hands/session/describe.h"
#include "hands/session/grants.h"
#include "hands/session/question.h"
#include "hands/session/secrets.h"
#include "hands/session/turn.h"

#define FINISHED_JOBS_KEPT 32

typedef void step_fn(struct command *command);

/* What a command waits for between two stages, and carries to its launch. */
struct waiting {
	struct asking *asking;
	bool at_gate;
	step_fn *held; /* where it goes on once the session's level C command is over */

	struct network network;
	char *password;
	os_handle pipes[2];
};

static struct session *session_in(const struct command *command)
{
	return command->request.caller.session;
}

static bool is_waiting(const struct command *command)
{
	return !command->run && !command->refusal;
}

static bool is_over(const struct command *command)
{
	return command->refusal || (command->run && command->run->state == RUN_GONE);
}

/* From a level C question until its command ends, nothing else in the session moves, so that no job can swap what the
 * user approved. */

static void pause_others(struct session *session, bool paused)
{
	EACH_LINKED (other, session->commands)
		if (other->run && other != session->exclusive)
			run_pause(other->run, paused);
}

static bool may_go_on(struct command *command)
{
	struct session *session = session_in(command);

	if (command->decision.verdict.level != LEVEL_C)
		return !session->exclusive;
	if (!session->exclusive) {
		session->exclusive = command;
		pause_others(session, true);
	}
	EACH_LINKED (other, session->commands)
		if (other->run && other->run->pausing)
			return false;
	return session->exclusive == command;
}

static void in_its_turn(struct command *command, step_fn *then)
{
	bool now = may_go_on(command);

	command->waiting->held = now ? NULL : then;
	if (now)
		then(command);
}

/* Those that were held go on only in the sweep, since whatever ended this one may be about to cancel them too. */
static void on_changed(void *arg)
{
	struct command *command = arg;
	struct session *session = session_in(command);
	bool ended = command->refusal || command->run->state != RUN_GOING;

	if (ended && session->exclusive == command) {
		pause_others(session, false);
		session->exclusive = NULL;
	}
	if (ended || session->exclusive || !command->follower.changed || (session->turn && session->turn->over))
		session_sweep(session);
	if (command->follower.changed)
		command->follower.changed(command->follower.arg);
}

static void forget_password(struct waiting *waiting)
{
	if (waiting->password)
		sodium_memzero(waiting->password, strlen(waiting->password));
	waiting->password = NULL;
}

static void refuse(struct command *command, const struct err *why)
{
	const struct request *request = &command->request;
	const struct verdict *verdict = &command->decision.verdict;
	struct err *refusal = arena_alloc(&command->arena, sizeof(*refusal));

	err_set(refusal, why->code, "%s", session_masked(session_in(command), bytes_of(why->text), &command->arena));
	command->refusal = refusal;
	command->waiting->held = NULL;
	if (command->waiting->asking)
		question_withdraw(command->waiting->asking);
	if (command->permit)
		audit_outcome(command->permit, &(struct result){-1}, refusal->text);
	else
		audit_refusal(&command->decision, refusal->text);
	request_publish(request, MSG(command_refused, request->exec.call, request->label, verdict->level, verdict->ask,
	                             err_code_name(why->code), refusal->text, request->exec.agent.task));
	on_changed(command);
}

/* The path, from its end upward. */

static void on_output(void *arg, int stream, struct bytes bytes)
{
	struct command *command = arg;

	if (command->follower.output)
		command->follower.output(command->follower.arg, stream, bytes);
}

static void start(struct command *command)
{
	static const struct run_ops ops = {on_changed, on_output};
	struct waiting *waiting = command->waiting;
	struct launch launch;
	struct err err;

	if (launch_prepare(command->permit, &waiting->network, &command->arena, &launch, &err)) {
		if (command->request.kind != REQUEST_PLUGIN)
			session_taint(session_in(command), decision_outside(&command->decision, &command->arena));
		launch.password = waiting->password;
		command->run =
		        run_start(command->permit, &launch, waiting->pipes, &ops, command, &command->arena, &err);
	}
	forget_password(waiting);
	if (command->run)
		on_changed(command);
	else
		refuse(command, &err);
}

static void on_gate_open(void *arg, UNUSED struct frame *response, const struct err *err)
{
	struct command *command = arg;

	command->waiting->at_gate = false;
	if (command->refusal)
		session_sweep(session_in(command));
	else if (err)
		refuse(command, err);
	else
		in_its_turn(command, start);
}

static void allow(struct command *command, const char *approved_by)
{
	const struct request *request = &command->request;
	const struct decision *decision = &command->decision;
	struct err err;

	if ((request->kind != REQUEST_TOOL &&
	     !request_screen(request, request->exec.argv, request->exec.input, &err)) ||
	    !(command->permit = audit_permit(decision, approved_by, &command->arena, &err))) {
		refuse(command, &err);
		return;
	}
	if (!request->configured) /* or it would vouch for a grant that it has no need of */
		grants_use(&request->caller, decision->caps);
	command->waiting->network = launch_network(command->permit, &command->arena);
	command->waiting->at_gate = true;
	gate_admit(session_in(command)->hands->gate, &command->waiting->network, request->caller.authority->request.env,
	           &command->arena, (struct expect){.done = on_gate_open, .arg = command});
}

static void on_answered(void *arg, const struct approval *approval, const struct err *refusal)
{
	struct command *command = arg;

	command->waiting->asking = NULL;
	if (refusal) {
		refuse(command, refusal);
		return;
	}
	command->waiting->password = arena_text(&command->arena, approval->password);
	allow(command, approval->by);
}

static void ask(struct command *command)
{
	const struct caller *caller = &command->request.caller;
	struct question question = decision_question(&command->decision, NULL, (struct bytes){0}, &command->arena);
	struct err err;

	if ((command->waiting->asking = question_ask(caller, &question, on_answered, command, &err)))
		return;
	if (err.code == ERR_UNASKED)
		turn_count_unasked(caller->session, question.caps);
	if (err.code == ERR_UNASKED && !caller->is_brain && !caller->authority->isolated && question.level == LEVEL_B)
		err_set(&err, err.code, "%s; --allow-unconfined answers for the host tier", err.text);
	err_context(&err, "%s", describe_caps(question.caps, false, &command->arena));
	refuse(command, &err);
}

static bool check_room(const struct command *command, struct err *err)
{
	const char *name = command->request.exec.name;
	int64_t count = 0, max = command->request.caller.authority->settings.max_commands;

	EACH_LINKED (other, session_in(command)->commands) {
		if (other == command || is_over(other))
			continue;
		if (str_eq(other->request.exec.name, name) && !(other->run && other->run->outcome.news.cancelled))
			return err_set(err, ERR_BUSY, "a job named %s is running", name);
		count++;
	}
	return !max || count < max ||
	       err_set(err, ERR_LIMIT,
	               "this session has as many commands and jobs as max_commands allows (%" PRId64 "); end one first",
	               count);
}

void command_admit(struct command *command)
{
	struct decision *decision = &command->decision;
	struct err err;

	if (!request_accept(&command->request, &command->arena, &err) || !check_room(command, &err) ||
	    !decide(&command->request, &command->arena, decision, &err))
		refuse(command, &err);
	else if (decision->allowed_by)
		allow(command, decision->allowed_by);
	else if (decision->verdict.level == LEVEL_C)
		in_its_turn(command, ask);
	else
		ask(command);
}

struct command *command_new(const struct request *request, const os_handle pipes[2], struct follower follower)
{
	struct command *command = xalloc(sizeof(*command));

	*command = (struct command){.request = *request, .decision = {&command->request}, .follower = follower};
	command->waiting = arena_alloc(&command->arena, sizeof(*command->waiting));
	for (int i = 0; i < 2; i++)
		command->waiting->pipes[i] = pipes ? pipes[i] : NO_HANDLE;
	authority_hold(request->caller.authority);
	LINK(session_in(command)->commands, command);
	return command;
}

static void command_free(struct command *command)
{
	struct waiting *waiting = command->waiting;
	int64_t pass = (command->run ? command->run->launch.confinement.network : waiting->network).pass;

	UNLINK(session_in(command)->commands, command);
	if (pass)
		gate_dismiss(session_in(command)->hands->gate, pass);
	forget_password(waiting);
	handle_release(&waiting->pipes[0]);
	handle_release(&waiting->pipes[1]);
	run_release(command->run);
	authority_release(&command->request.caller.authority);
	arena_release(&command->arena);
	free(command);
}

void command_unfollow(struct command *command)
{
	command->follower = (struct follower){0};
	if (command->run)
		run_throttle(command->run, false);
	session_sweep(session_in(command));
}

void command_cancel(struct command *command)
{
	if (is_waiting(command))
		refuse(command, &(struct err){ERR_CANCELLED, "cancelled before it started"});
	else if (command->run)
		run_cancel(command->run);
}

bool command_is_alive(const struct command *command)
{
	const struct run *run = command->run;

	return run ? !run->exited && !run->outcome.news.cancelled : !command->refusal;
}

bool command_is_answered(const struct command *command)
{
	const struct run *run = command->run;

	return run ? run_is_settled(run) && (run->state != RUN_GOING || command->request.exec.background)
	           : command->refusal != NULL;
}

const struct err *command_failure(const struct command *command)
{
	return command->run ? command->run->outcome.failure : command->refusal;
}

/* All of a session's commands. */

void commands_begin_turn(const struct caller *client)
{
	EACH_LINKED (command, client->session->commands)
		if (command->request.caller.is_brain && command->request.exec.name &&
		    !decision_is_within(&command->decision, client->authority))
			command_cancel(command);
}

static bool is_awaited_by_turn(const struct command *command)
{
	const struct run *run = command->run;

	return command->request.caller.is_brain && (run ? run->state == RUN_GOING && !run->is_job : !command->refusal);
}

bool commands_background(struct session *session)
{
	bool any = false;

	EACH_LINKED (command, session->commands) {
		struct exec *exec = &command->request.exec;

		if (!command->run || !is_awaited_by_turn(command) || !command_is_alive(command) ||
		    command->request.kind != REQUEST_PLAIN || exec->streamed || exec->more_input ||
		    command->decision.verdict.level == LEVEL_C)
			continue;
		exec->background = any = true;
		exec->timeout_ms = 0;
		run_become_job(command->run);
	}
	return any;
}

void commands_end_turn(struct session *session)
{
	EACH_LINKED (command, session->commands) {
		if (is_awaited_by_turn(command))
			command_cancel(command);
		else if (command->follower.abandon)
			command->follower.abandon(command->follower.arg);
	}
}

bool commands_hold_turn(const struct session *session)
{
	EACH_LINKED (command, session->commands)
		if (is_awaited_by_turn(command) || (command->run && !run_is_settled(command->run)))
			return true;
	return false;
}

/* What a client's flags allowed does not run on under another's hold, where it would take up what that one's model
 * writes. */
static bool has_lost_its_client(const struct command *command)
{
	const struct session *session = session_in(command);
	int64_t client = command->request.caller.authority->client;

	EACH_LINKED (hold, session->holds)
		if (hold->authority->client == client)
			return false;
	return !(session->turn && session->turn->authority->client == client) &&
	       decision_rests_on_flags(&command->decision);
}

void commands_sweep(struct session *session, bool wanted)
{
	int kept = 0;

	EACH_LINKED (command, session->commands) {
		const struct run *run = command->run;

		if (!wanted || has_lost_its_client(command))
			command_cancel(command);
		if (!is_over(command) || command->follower.changed || command->waiting->at_gate ||
		    (run && !run_is_settled(run)))
			continue;
		if (!wanted || !run || !run->is_job || run->spent || ++kept > FINISHED_JOBS_KEPT)
			command_free(command);
	}
	EACH_LINKED (command, session->commands)
		if (command->waiting->held)
			in_its_turn(command, command->waiting->held);
}
