/* The exec request, and the input that streams to it. */
#include "common/tools.h"
#include "hands/command/input.h"
#include "hands/routes.h"

/* An `input` that waits for room. */
struct feeding {
	struct call *call;
	struct input input;
	struct execution *execution;
	struct feeding *next;
};

struct execution {
	struct call *call;
	struct command *command;
	struct feeding *feedings; /* oldest first */
};

/* A command must not go on with a piece missing from its input. */
static void feed(struct execution *execution)
{
	struct command *command = execution->command;
	struct err err;

	while (execution->feedings && !command_input_full(command)) {
		struct feeding *feeding = execution->feedings;
		bool is_heard = command->streams[OS_STDIN] && !command->end.cancelled;

		execution->feedings = feeding->next;
		if (is_heard && feeding->input.data.n && !input_admit_more(command, feeding->input.data, &err)) {
			command_cancel(command);
			call_fail(feeding->call, &err);
			continue;
		}
		if (is_heard)
			command_write(command, feeding->input.data, feeding->input.end);
		call_reply(feeding->call, MSG(ok));
	}
}

static void send_output(struct execution *execution)
{
	struct command *command = execution->command;

	for (int stream = OS_STDOUT; stream <= OS_STDERR; stream++) {
		struct spool *output = &command->outputs[stream - 1];

		if (output->size)
			call_emit(execution->call, MSG(output, stream, spool_recent(output)));
		spool_drop(output, (size_t)output->size);
	}
	command_throttle(command, execution->call->conn && conn_congested(execution->call->conn));
}

static void on_change(void *arg)
{
	struct execution *execution = arg;
	struct command *command = execution->command;
	const struct exec *exec = &command->order.exec;
	struct call *call = execution->call;

	feed(execution);
	if (exec->streamed)
		send_output(execution);
	if (command->state == COMMAND_WAITING || command->checks ||
	    (command->state == COMMAND_RUNNING && !exec->background))
		return;
	EACH_LINKED (feeding, execution->feedings)
		call_refuse(feeding->call, ERR_CLOSED, "the command is over");
	command_unfollow(command);
	if (*command->refusal.text) {
		call_fail(call, &command->refusal);
		return;
	}

	struct result result = command_result(command, 0, &call->arena);

	call_reply(call, MSG_OF(result, &result));
}

static void on_cancel(void *arg)
{
	struct execution *execution = arg;

	command_cancel(execution->command);
}

static bool check_request(const struct order *order, const struct frame *frame, struct err *err)
{
	const struct exec *exec = &order->exec;
	const struct builtin *tool = builtin_named(exec->tool);

	if (!tool || tool->reach != REACH_COMMAND)
		return err_set(err, ERR_INVALID, "\"%.64s\" is no tool that runs a command", exec->tool);
	if (exec->background && (exec->streamed || frame->handle_count))
		return err_set(err, ERR_INVALID, "a background job's output is read with job, not streamed");
	if (exec->piped_input &&
	    (!frame->handle_count || frame->handles[0] == NO_HANDLE || !exec->more_input || exec->input.n))
		return err_set(err, ERR_INVALID, "piped_input takes a pipe and more_input, and no input");
	for (int i = 0; i < frame->handle_count; i++)
		if (frame->handles[i] != NO_HANDLE && !handle_is_pipe(frame->handles[i]))
			return err_set(err, ERR_INVALID, "only a pipe can be a command's stdin or stdout");
	return order_check_size(order, err);
}

void on_exec(struct peer *peer, struct call *call)
{
	struct order order = {.from_brain = peer->role == PEER_BRAIN};
	struct session *session;
	struct err err;

	if (!CALL_READ(call, exec, &order.exec) ||
	    !(session = session_of(peer, call, order.exec.session, order.exec.token)))
		return;
	if (!order.exec.tool)
		order.exec.tool = "exec";
	if (!check_request(&order, &call->frame, &err)) {
		call_fail(call, &err);
		return;
	}

	struct execution *execution = arena_alloc(&call->arena, sizeof(*execution));

	*execution = (struct execution){call, command_new(session, &order)};
	if (order.exec.piped_input)
		execution->command->direct_input = frame_take(&call->frame, 0);
	execution->command->direct_output = frame_take(&call->frame, order.exec.piped_input ? 1 : 0);
	execution->command->follower = (struct follower){.changed = on_change, .arg = execution};
	call->on_cancel = on_cancel;
	call->on_drained = on_change;
	call->arg = execution;
	command_admit(execution->command);
}

static void withdraw_input(void *arg)
{
	struct feeding *feeding = arg;

	UNLINK(feeding->execution->feedings, feeding);
	call_refuse(feeding->call, ERR_CANCELLED, "cancelled before the command had room for it");
}

void on_input(struct peer *peer, struct call *call)
{
	struct input input;

	if (!CALL_READ(call, input, &input))
		return;

	const struct call *target = conn_find_call(peer->conn, input.request);
	struct execution *execution = target && target->on_drained == on_change ? target->arg : NULL;

	if (!execution || !execution->command->order.exec.more_input) {
		call_refuse(call, ERR_NOT_FOUND, "no exec with that ID takes input");
		return;
	}

	struct feeding **last = &execution->feedings;

	while (*last)
		last = &(*last)->next;
	*last = arena_alloc(&call->arena, sizeof(**last));
	**last = (struct feeding){call, input, execution};
	call->on_cancel = withdraw_input;
	call->arg = *last;
	feed(execution);
}
