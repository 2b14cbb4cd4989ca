/* From an order to a decision: validate, classify, and ask where it takes that. */
#include <inttypes.h>

#include "common/os/file.h"
#include "hands/command/exclusive.h"
#include "hands/sandbox/tier.h"
#include "hands/session/describe.h"
#include "hands/session/grants.h"
#include "hands/session/question.h"
#include "hands/session/turn.h"
#include "rules/host.h"

#define ARGUMENTS_MAX_BYTES (2 * MIB)
#define NAME_MAX_BYTES 4096
#define NEEDS_MAX 64

static size_t total_length(struct strs list)
{
	size_t total = 0;

	FOR_EACH (text, list)
		total += strlen(*text) + 1 + sizeof(char *);
	return total;
}

bool order_check_size(const struct order *order, struct err *err)
{
	const struct exec *exec = &order->exec;
	struct strs names = STRS(exec->cwd, exec->call, exec->name);

	FOR_EACH (name, names)
		if (bytes_of(*name).n > NAME_MAX_BYTES)
			return err_set(err, ERR_LIMIT, "cwd, call and name are at most %d bytes each", NAME_MAX_BYTES);
	return total_length(exec->argv) + total_length(exec->env) + total_length(order->shown) +
	                       bytes_of(exec->needs.why).n <=
	               ARGUMENTS_MAX_BYTES ||
	       err_set(err, ERR_LIMIT, "argv and env are over 2 MiB; pass the data in a file or on stdin");
}

static bool check_form(struct command *command, struct err *err)
{
	struct exec *exec = &command->order.exec;
	const struct needs *needs = &exec->needs;

	if (!exec->argv.n || !*exec->argv.at[0])
		return err_set(err, ERR_INVALID, "argv names no program");
	if (needs->read.n + needs->write.n + needs->hosts.n + needs->sockets.n + needs->secrets.n + needs->signal.n >
	    NEEDS_MAX)
		return err_set(err, ERR_LIMIT, "a command has at most %d needs; name a folder that holds several",
		               NEEDS_MAX);
	FOR_EACH (variable, exec->env)
		if (**variable == '=' || !strchr(*variable, '='))
			return err_set(err, ERR_INVALID, "each entry of env is NAME=value");
	if (exec->timeout_ms < 0 || exec->max_memory < 0)
		return err_set(err, ERR_INVALID, "a timeout or a limit cannot be negative");
	if (exec->terminal && !exec->background)
		return err_set(err, ERR_INVALID, "only a background job can have a terminal");
	exec->cwd = session_resolve(command->session, exec->cwd, &command->arena, err);
	return exec->cwd && (file_info(exec->cwd).kind == FILE_FOLDER ||
	                     err_set(err, ERR_NOT_FOUND, "the working folder %s does not exist", exec->cwd));
}

static bool check_limits(const struct command *command, struct err *err)
{
	struct session *session = command->session;
	const struct settings *settings = &session->setup->settings;
	const struct order *order = &command->order;
	int64_t count = 0;

	EACH_LINKED (other, session->commands) {
		if (other == command || other->state == COMMAND_GONE || other->state == COMMAND_REFUSED)
			continue;
		if (str_eq(other->order.exec.name, order->exec.name) && !other->end.cancelled)
			return err_set(err, ERR_BUSY, "a job named %s is running", order->exec.name);
		count++;
	}
	if (settings->max_commands && count >= settings->max_commands)
		return err_set(err, ERR_LIMIT,
		               "this session has as many commands and jobs as max_commands allows (%" PRId64
		               "); end one first",
		               count);
	if (!order->from_brain)
		return true;
	if (order->kind != COMMAND_PLUGIN && !order->quiet && !turn_allows_tool(session, order->exec.tool, err))
		return false;
	return session_count_command(session, err);
}

/* The first secret among `caps` that the user did not tie to `way`, a host or a socket. */
static const char *untied_secret(const struct command *command, struct cap_list caps, const struct cap *way)
{
	FOR_EACH (cap, caps) {
		const struct secret *secret =
		        cap->kind == CAP_SECRET ? vault_find(command->session->setup->secrets, cap->target) : NULL;
		bool tied = false;

		if (!secret || (way->kind != CAP_HOST && way->kind != CAP_SOCKET))
			continue;
		FOR_EACH (host, secret->hosts)
			tied |= way->kind == CAP_HOST && host_covers(*host, way->target);
		if (!tied)
			return secret->name;
	}
	return NULL;
}

bool command_check_secrets(const struct command *command, struct err *err)
{
	const struct setup *setup = command->session->setup;

	if (setup->vault_fault && caps_have(command->caps, CAP_SECRET))
		return err_set(err, ERR_DENIED, "%s", setup->vault_fault);
	FOR_EACH (cap, command->caps) {
		const char *untied = untied_secret(command, command->caps, cap);

		if (cap->kind == CAP_SECRET && !vault_find(setup->secrets, cap->target))
			return err_set(err, ERR_NOT_FOUND,
			               "the vault has no secret %s; the user can add it with `waldo secret set`",
			               cap->target);
		if (untied)
			return err_set(err, ERR_DENIED,
			               "the secret %s goes only with the hosts that the user tied to it, not with %s",
			               untied, cap->target);
	}
	return true;
}

static bool takes_standing(const struct command *command, const struct cap *cap)
{
	const struct session *session = command->session;

	if (cap->kind == CAP_WRITE && session->turn && session->turn->kind == TURN_PLAN)
		return false;
	if (cap->level == LEVEL_C && command->order.from_brain)
		return false; /* else every step would ask for the PIN; the model can still name the need */
	if (command->order.kind == COMMAND_PLUGIN ||
	    (command->order.offline && cap->kind != CAP_READ && cap->kind != CAP_WRITE))
		return false;
	return !untied_secret(command, command->caps, cap);
}

static void add_cap(struct command *command, const struct cap *cap)
{
	if (!caps_include(command->caps, cap))
		MSG_COPY(cap, LIST_PUSH(&command->arena, command->caps), cap, &command->arena);
}

static bool classify(struct command *command, struct err *err)
{
	const struct session *session = command->session;
	const struct exec *exec = &command->order.exec;
	bool configured = command->order.configured;
	const char *base = configured ? session->record.info.workspace : exec->cwd;

	command->read_only = session_read_only(session) || command->order.unwatched;
	if (command->order.unwatched)
		return true;
	if (!(configured ? policy_classify_unasked : policy_classify)(session->setup->policy, &exec->needs, base,
	                                                              command->read_only, &command->arena,
	                                                              &command->caps, err))
		return false;
	FOR_EACH (cap, session->standing)
		if (takes_standing(command, cap))
			add_cap(command, cap);
	return command_check_secrets(command, err);
}

static struct question draft(struct command *command, enum level level, struct cap_list caps)
{
	const struct order *order = &command->order;

	return (struct question){.call = order->exec.call,
	                         .level = level,
	                         .argv = command->asked_argv,
	                         .cwd = order->exec.cwd,
	                         .caps = caps};
}

static void on_verdict(void *arg, const struct approval *approval, const struct err *refusal)
{
	struct command *command = arg;

	command->asking = NULL;
	if (refusal) {
		command_refuse(command, refusal);
		return;
	}
	command->approved_by = approval->by;
	command->password = approval->password ? xstrdup(approval->password) : NULL;
	command_launch(command);
}

static void ask(struct command *command)
{
	struct session *session = command->session;
	const struct order *order = &command->order;
	struct question question = draft(command, command->verdict.level, command->verdict.ask);
	OWNED(buf) struct buf text = {0};
	struct err err;

	question.diff = command->asked_diff;
	question.model_why = session_masked(session, bytes_of(order->exec.needs.why), &command->arena);
	question.source = command->verdict.by_provenance ? session->record.outside : NULL;
	question.wants_password = caps_have(command->caps, CAP_ADMIN) && tier_admin_takes_password();
	question.text =
	        describe_question(&question, order->kind == COMMAND_PLAIN ? &order->exec : NULL, &command->arena);
	mask_apply_own(session->mask, bytes_of(question.text), &text);
	question.text = buf_text(&text);
	if ((command->asking = question_ask(session, &question, on_verdict, command, &err)))
		return;
	if (err.code == ERR_UNASKED)
		turn_count_unasked(session, question.caps);
	if (err.code == ERR_UNASKED && !order->from_brain && !session->setup->isolated && question.level == LEVEL_B)
		err_set(&err, err.code, "%s; --allow-unconfined answers for the host tier", err.text);
	err_context(&err, "%s", describe_caps(question.caps, false, &command->arena));
	command_refuse(command, &err);
}

/* What the user approves at level C must be all that the command is ever told. */
static bool check_verdict(struct command *command, struct err *err)
{
	const struct order *order = &command->order;

	if (command->verdict.level == LEVEL_STOP)
		return err_set(err, ERR_DENIED, "refused, whoever asks: %s",
		               describe_caps(command->verdict.ask, true, &command->arena));
	if (command->verdict.level != LEVEL_C)
		return true;
	if (order->exec.background)
		return err_set(err, ERR_DENIED, "a level C command cannot be a background job");
	if (order->from_brain && order->kind == COMMAND_PLAIN &&
	    (order->exec.more_input || order->exec.input.n > DESCRIBE_INPUT_MAX))
		return err_set(err, ERR_DENIED, "a level C command takes no more input than its question can show");
	return true;
}

void command_admit(struct command *command)
{
	struct err err;

	if (!check_form(command, &err) || !check_limits(command, &err) || !classify(command, &err)) {
		command_refuse(command, &err);
		return;
	}
	command->verdict = grants_decide(command->session, command->caps, &command->arena);
	if (!check_verdict(command, &err)) {
		command_refuse(command, &err);
	} else if (command->verdict.level == LEVEL_C) {
		exclusive_await(command, ask);
	} else if (command->verdict.ask.n && !command->order.configured) {
		ask(command);
	} else {
		command->approved_by =
		        command->verdict.ask.n ? "config" : grants_authority(command->session, command->caps);
		command_launch(command);
	}
}

static void on_loss_verdict(void *arg, const struct approval *approval, UNUSED const struct err *refusal)
{
	struct command *command = arg;
	struct hands *hands = command->session->hands;
	const char *detail = arena_format(&command->arena, "command %" PRId64, command->id);
	struct err err;
	bool allowed = approval && hands_note(hands, command->session->record.info.id, "loss_approved", detail, &err);

	command->asking = NULL;
	if (!allowed)
		*LIST_PUSH(&command->arena, command->denials) =
		        (struct denial){CAP_NO_UNDO, command->session->record.info.workspace, command->loss_hint};
	child_allow_loss(command->child, allowed);
}

void command_ask_loss(struct command *command, const char *why)
{
	struct session *session = command->session;
	struct cap cap = {CAP_NO_UNDO, session->record.info.workspace, LEVEL_B,
	                  arena_format(&command->arena, "cannot be undone: %s", why)};
	struct question question = draft(command, LEVEL_B, (struct cap_list){&cap, 1});
	struct err err;

	command->loss_hint =
	        arena_format(&command->arena, "The journal cannot hold this change, so it takes an approval: %s.",
	                     session_masked(session, bytes_of(why), &command->arena));
	if (!grants_decide(session, question.caps, &command->arena).ask.n) {
		on_loss_verdict(command, &(struct approval){"grant"}, NULL);
		return;
	}
	question.text = describe_question(&question, NULL, &command->arena);
	if ((command->asking = question_ask(session, &question, on_loss_verdict, command, &err)))
		return;
	turn_count_unasked(session, question.caps);
	on_loss_verdict(command, NULL, &err);
}
