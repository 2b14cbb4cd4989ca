/* A command's life: its start, its end, and its result. */
#include "hands/command/command.h"

#include <sodium.h>

#include "common/os/log.h"
#include "hands/command/exclusive.h"
#include "hands/command/keeper.h"
#include "hands/command/pipes.h"
#include "hands/session/events.h"
#include "hands/session/question.h"
#include "hands/session/turn.h"
#include "hands/session/upkeep.h"
#include "journal/store/changes.h"

#define FINISHED_JOBS_KEPT 32
#define DENIED_MAX_BYTES (256 * KIB)

void command_notify(struct command *command)
{
	if (command->follower.changed && !command->checks)
		command->follower.changed(command->follower.arg);
}

static void publish(const struct command *command, struct message event)
{
	if (!command->order.quiet)
		events_publish(command->session, event);
}

static struct strs masked_words(const struct mask *mask, void (*apply)(const struct mask *, struct bytes, struct buf *),
                                struct strs words, struct arena *arena)
{
	struct strs masked = {0};

	FOR_EACH (word, words) {
		OWNED(buf) struct buf text = {0};

		apply(mask, bytes_of(*word), &text);
		strs_add(arena, &masked, arena_text(arena, buf_text(&text)));
	}
	return masked;
}

struct command *command_new(struct session *session, const struct order *order)
{
	struct command *command = xalloc(sizeof(*command));
	struct arena *arena = &command->arena;
	struct strs shown = order->shown.n ? order->shown : order->exec.argv;

	*command = (struct command){session, ++session->last_command, .order = *order, .direct_input = NO_HANDLE,
	                            .direct_output = NO_HANDLE};
	session_learn_secrets(session);
	MSG_COPY(exec, &command->order.exec, &order->exec, arena);
	command->order.shown = masked_words(session->mask, mask_apply, shown, arena);
	command->order.diff = session_masked(session, bytes_of(order->diff), arena);
	command->asked_argv = masked_words(session->mask, mask_apply_own, shown, arena);
	command->asked_diff =
	        order->diff ? masked_words(session->mask, mask_apply_own, STRS(order->diff), arena).at[0] : NULL;
	pipes_prepare(command);
	LINK(session->commands, command);
	return command;
}

static void forget_password(struct command *command)
{
	if (command->password)
		sodium_memzero(command->password, strlen(command->password));
	mem_release(&command->password);
	command->launch.password = NULL;
}

static void free_command(struct command *command)
{
	UNLINK(command->session->commands, command);
	if (command->launch.confinement.network.pass)
		gate_dismiss(command->session->hands->gate, command->launch.confinement.network.pass);
	forget_password(command);
	handle_release(&command->direct_input);
	handle_release(&command->direct_output);
	timer_free(command->timeout);
	spool_release(&command->outputs[0]);
	spool_release(&command->outputs[1]);
	buf_release(&command->errors);
	arena_release(&command->arena);
	free(command);
}

static void withdraw_question(struct command *command)
{
	if (command->asking)
		question_withdraw(command->asking);
	command->asking = NULL;
}

static void audit_end(struct command *command, struct changes changes, const char *error)
{
	const struct session *session = command->session;
	const struct result *end = &command->end;
	struct err err;

	if (!audit_write(session->hands->audit,
	                 MSG(audit_result, .session = session->record.info.id, .command = command->id,
	                     .exit_code = end->exit_code, .signal = end->signal, .timed_out = end->timed_out,
	                     .cancelled = end->cancelled, .error = error, .denials = command->denials,
	                     .changes = changes),
	                 &err))
		log_line("hands", "%s", err.text);
}

void command_refuse(struct command *command, const struct err *why)
{
	const struct order *order = &command->order;
	const char *text = session_masked(command->session, bytes_of(why->text), &command->arena);
	struct err ignored;

	err_set(&command->refusal, why->code, "%s", text);
	command->state = COMMAND_REFUSED;
	command->end.exit_code = -1;
	withdraw_question(command);
	if (command->approved_by)
		audit_end(command, command->changes, text);
	else
		command_audit(command, order->shown, text, &ignored);
	publish(command, MSG(command_refused, order->exec.call, order->shown, command->verdict.level,
	                     command->verdict.ask, err_code_name(why->code), text));
	command_notify(command);
	exclusive_leave(command);
}

/* What the sandbox reports. */

static void on_denied(void *arg, enum cap_kind kind, const char *target)
{
	struct command *command = arg;

	/* A warden's own bound is for one step, and a job has any number. */
	if ((command->denied_bytes += strlen(target) + sizeof(struct denial)) > DENIED_MAX_BYTES)
		return;
	*LIST_PUSH(&command->arena, command->denials) =
	        (struct denial){kind, session_masked(command->session, bytes_of(target), &command->arena)};
}

static void on_guarded(void *arg, const char *path)
{
	struct command *command = arg;
	struct session *session = command->session;
	const char *masked = session_masked(session, bytes_of(path), &command->arena);
	struct err ignored;

	strs_add(&command->arena, &command->end.guarded, masked);
	hands_note(session->hands, session->record.info.id, "guarded", masked, &ignored);
	events_publish(
	        session,
	        MSG(notice, "warning",
	            arena_format(
	                    &command->arena,
	                    "the guarded file %s was changed; your own programs run what it says, so look at `waldo diff`",
	                    masked)));
}

static void on_overflow(void *command, const char *why)
{
	command_ask_loss(command, why);
}

static void count_changes(struct command *command, const struct changes *changes)
{
	changes_add(&command->changes, changes);
	turn_count_changes(command->session, changes);
	keeper_check(command, changes->suspect);
	if (changes->step)
		upkeep_journal_changed(command->session->hands->upkeep);
}

static void on_marked(void *arg, const struct changes *changes)
{
	struct command *command = arg;

	count_changes(command, changes);
	command->marks -= command->marks > 0;
	command_notify(command);
}

void command_mark(struct command *command, struct strs argv)
{
	struct step_spec next = command->launch.step;

	if (!command->child)
		return;
	next.argv = argv;
	next.turn = command->session->record.info.turns;
	command->marks++;
	child_mark(command->child, &next);
}

static void on_paused(void *arg)
{
	struct command *command = arg;

	command->pausing = false;
	exclusive_advance(command->session);
}

static void explain_denials(struct command *command)
{
	if (command->launch.isolation == ISOLATION_CONFINED &&
	    (command->errors.n || command->denials.n > command->denials_told))
		policy_explain(command->session->setup->policy, &command->launch.confinement, command->launch.cwd,
		               buf_bytes(&command->errors), command->order.from_brain, &command->arena,
		               &command->denials);
	buf_release(&command->errors);
}

static void on_exited(void *arg, const struct ending_report *report)
{
	struct command *command = arg;
	struct result *end = &command->end;

	timer_stop(command->timeout);
	pipes_drain(command);
	count_changes(command, &report->changes);
	explain_denials(command);
	end->exit_code = report->exit_code;
	end->signal = report->signal;
	end->duration_us = clock_us() - command->started_us;
	command->is_job |= report->left_running;
	if (report->failure)
		err_set(&command->refusal, ERR_FAILED, "%s", report->failure);
	command->state = COMMAND_EXITED;

	/* The brain goes on while the record is signed; a client hears nothing until it is written. */
	bool brain_waits = command->order.from_brain && !command->is_job;
	struct changes changes = command->changes; /* a result takes them */

	if (brain_waits)
		command_notify(command);
	audit_end(command, changes, report->failure);
	publish(command,
	        MSG(command_ended, command->id, command->order.exec.call, end->exit_code, end->signal, end->timed_out,
	            end->cancelled, report->left_running, end->duration_us, command->denials, changes));
	if (!brain_waits)
		command_notify(command);
	exclusive_leave(command);
}

static void on_gone(void *arg, const struct changes *changes)
{
	struct command *command = arg;

	command->child = NULL;
	command->marks = 0;
	withdraw_question(command);
	pipes_drain(command);
	count_changes(command, changes);
	pipes_close(command);
	command->state = COMMAND_GONE;
	command_notify(command);
	session_sweep(command->session);
}

static void on_timeout(void *arg)
{
	struct command *command = arg;

	command->end.timed_out = true;
	child_kill(command->child);
}

static int64_t timeout_of(const struct command *command)
{
	const struct order *order = &command->order;

	if (order->exec.timeout_ms || order->exec.background || !order->from_brain)
		return order->exec.timeout_ms;
	return command->session->setup->settings.command_seconds * 1000;
}

void command_run(struct command *command)
{
	static const struct child_ops ops = {on_denied, on_overflow, on_marked, on_paused,
	                                     on_exited, on_gone,     on_guarded};
	struct hands *hands = command->session->hands;
	const struct order *order = &command->order;
	os_handle stdio[3] = {command->direct_input, command->direct_output, NO_HANDLE};
	struct err err;

	command->direct_input = command->direct_output = NO_HANDLE;
	command->started_us = clock_us();
	command->launch.password = command->password;
	command->child = sandbox_run(hands->sandbox, &command->launch, stdio, &ops, command, &err);
	forget_password(command);
	if (!command->child) {
		command_refuse(command, &err);
		return;
	}
	pipes_open(command, stdio);
	command_write(command, order->exec.input, !order->exec.more_input && !order->exec.background);
	command->timeout = timer_new(hands->loop, on_timeout, command);
	if (timeout_of(command))
		timer_set(command->timeout, timeout_of(command));
	command->state = COMMAND_RUNNING;
	command->is_job = order->exec.background;
	publish(command, MSG(command_started, command->id, order->exec.call, order->exec.tool, order->shown,
	                     order->exec.cwd, command->verdict.level, command->caps, order->diff));
	command_notify(command);
}

void command_cancel(struct command *command)
{
	if (command->end.cancelled)
		return;
	if (command->state == COMMAND_WAITING) {
		command_refuse(command, &(struct err){ERR_CANCELLED, "cancelled before it started"});
	} else if (command->child) {
		command->end.cancelled = true;
		child_kill(command->child);
	}
}

void command_unfollow(struct command *command)
{
	command->follower = (struct follower){0};
	command_throttle(command, false);
	session_sweep(command->session);
}

struct result command_result(struct command *command, size_t whole, struct arena *arena)
{
	struct result result = command->end;
	struct spool *outputs = command->outputs;

	/* A job's prompt has no newline. Output that is held whole is read by the line. */
	for (int stream = OS_STDOUT; stream <= OS_STDERR; stream++)
		if (outputs[stream - 1].shown)
			command_flush(command, stream);
	explain_denials(command);
	result.running = command->state == COMMAND_RUNNING;
	result.job = command->is_job && command->state != COMMAND_GONE ? command->id : 0;
	if (result.running) {
		result.exit_code = -1;
		result.duration_us = clock_us() - command->started_us;
	}
	result.out = outputs[0].shown ? spool_take(&outputs[0], arena) : spool_take_raw(&outputs[0], whole, arena);
	result.err = spool_take(&outputs[1], arena);
	result.changes = command->changes;
	while (command->denials_told < command->denials.n)
		*LIST_PUSH(arena, result.denials) = command->denials.at[command->denials_told++];
	command->changes = (struct changes){0};
	command->end.guarded = (struct strs){0};
	command->end.masked = (struct masked_file_list){0};
	command->collected = command->state == COMMAND_GONE && !outputs[0].size;
	command_throttle(command, command->throttled);
	return result;
}

/* All of a session's commands. */

static bool is_awaited_by_turn(const struct command *command)
{
	return command->order.from_brain &&
	       (command->state == COMMAND_WAITING || (command->state == COMMAND_RUNNING && !command->is_job));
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
		if (is_awaited_by_turn(command) || command->checks)
			return true;
	return false;
}

void commands_sweep(struct session *session, bool wanted)
{
	int kept = 0;

	EACH_LINKED (command, session->commands) {
		if (!wanted)
			command_cancel(command);
		if (command->follower.changed || command->at_gate || command->checks ||
		    (command->state != COMMAND_GONE && command->state != COMMAND_REFUSED))
			continue;
		if (!wanted || !command->is_job || command->collected || ++kept > FINISHED_JOBS_KEPT)
			free_command(command);
	}
	exclusive_advance(session);
}
