/* From an approved command to what the sandbox is given: audit, open the gate, confine. */
#include "common/os/file.h"
#include "common/text.h"
#include "hands/command/exclusive.h"
#include "hands/sandbox/tier.h"
#include "hands/session/describe.h"
#include "hands/session/events.h"
#include "hands/session/grants.h"
#include "hands/session/turn.h"

#define AUDITED_INPUT_MAX 4096

const char *command_excerpt(const struct command *command, struct bytes input, struct arena *arena)
{
	OWNED(arena) struct arena scratch = {0};
	const char *masked = session_masked(command->session, input, &scratch);

	return arena_copy(arena, masked, text_cut(bytes_of(masked), AUDITED_INPUT_MAX));
}

bool command_audit(struct command *command, struct strs argv, const char *refusal, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	const struct session *session = command->session;
	const struct order *order = &command->order;
	const char *input = NULL;
	struct strs env = {0};

	/* The argv `sh` says little, when the script comes on stdin or through a variable. */
	if (order->from_brain && order->kind == COMMAND_PLAIN && command->state == COMMAND_WAITING) {
		FOR_EACH (variable, order->exec.env)
			strs_add(&arena, &env, session_masked(session, bytes_of(*variable), &arena));
		if (order->exec.input.n)
			input = command_excerpt(command, order->exec.input, &arena);
	}
	return audit_write(session->hands->audit,
	                   MSG(audit_request, .session = session->record.info.id, .command = command->id,
	                       .from = order->from_brain ? "brain" : "user", .tool = order->exec.tool, .argv = argv,
	                       .cwd = order->exec.cwd, .caps = command->caps, .level = command->verdict.level,
	                       .approved_by = refusal ? NULL : command->approved_by, .refusal = refusal,
	                       .provenance = session->record.outside, .tier = session->setup->tier, .env = env,
	                       .input = input),
	                   err) ||
	       err_context(err, "nothing runs while the audit log cannot be written");
}

bool command_screen(struct command *command, struct strs argv, struct bytes input, struct err *err)
{
	struct session *session = command->session;
	enum screening screening = tier_screen(session->hands->sandbox, argv, input, command->order.exec.cwd,
	                                       session->setup->request.env, err);
	struct err ignored;

	if (screening == SCREENING_UNAVAILABLE && !session->told_unscreened) {
		session->told_unscreened = true;
		hands_note(session->hands, session->record.info.id, "unscanned", err->text, &ignored);
		events_publish(session, MSG(notice, "warning", err->text));
	}
	return screening != SCREENING_DETECTED;
}

static void env_put(struct arena *arena, struct strs *env, const char *variable)
{
	size_t name = strcspn(variable, "=") + 1;

	FOR_EACH (old, *env) {
		if (strncmp(*old, variable, name) == 0) {
			*old = variable;
			return;
		}
	}
	strs_add(arena, env, variable);
}

/* A PIN approves a program, and a tool's question a diff: not the `bash` or libc that the model left in the way. */
static bool must_be_genuine(const struct command *command)
{
	if (command->order.kind == COMMAND_TOOL)
		return command->verdict.level > LEVEL_A || command->order.unwatched;
	return command->order.from_brain && command->verdict.level == LEVEL_C;
}

static struct strs environment(struct command *command, struct policy *policy)
{
	const struct setup *setup = command->session->setup;
	const struct launch *launch = &command->launch;
	struct arena *arena = &command->arena;
	struct strs base = policy_environment(policy, command->caps, launch->isolation == ISOLATION_CONFINED, arena);
	struct strs env = {0};

	if (must_be_genuine(command))
		base = policy_less_writable(policy, command->session->standing, base, VARIABLES_SEARCHED, arena);
	FOR_EACH (variable, base)
		strs_add(arena, &env, *variable);
	FOR_EACH (variable, launch->confinement.network.env)
		env_put(arena, &env, *variable);
	FOR_EACH (variable, command->order.exec.env)
		env_put(arena, &env, *variable);
	FOR_EACH (cap, command->caps) {
		const struct secret *secret = cap->kind == CAP_SECRET ? vault_find(setup->secrets, cap->target) : NULL;

		if (secret)
			env_put(arena, &env, arena_format(arena, "%s=%s", secret->name, secret->value));
	}
	return env;
}

static enum isolation isolation_of(const struct command *command)
{
	if (caps_have(command->caps, CAP_ADMIN))
		return ISOLATION_ADMIN;
	if (!command->session->setup->isolated)
		return ISOLATION_HOST;
	return caps_have(command->caps, CAP_UNCONFINED) ? ISOLATION_NONE : ISOLATION_CONFINED;
}

static const char *beyond_undo(const struct command *command)
{
	if (command->launch.isolation == ISOLATION_ADMIN || command->launch.isolation == ISOLATION_NONE)
		return "unconfined";
	if (caps_have(command->caps, CAP_HOST) || caps_have(command->caps, CAP_SOCKET))
		return "network";
	return caps_have(command->caps, CAP_SIGNAL) ? "signal" : NULL;
}

static const char *outside_source(struct command *command)
{
	struct cap_list ways = {0};

	if (command->order.kind == COMMAND_PLUGIN)
		return arena_format(&command->arena, "the plug-in %s", command->order.exec.tool);
	FOR_EACH (cap, command->caps)
		if (cap->kind == CAP_HOST || cap->kind == CAP_SOCKET || cap->kind == CAP_ADMIN ||
		    cap->kind == CAP_UNCONFINED)
			*LIST_PUSH(&command->arena, ways) = *cap;
	return ways.n ? arena_format(&command->arena, "a command with %s", describe_caps(ways, false, &command->arena))
	              : NULL;
}

static int64_t stricter(int64_t a, int64_t b)
{
	return a && (!b || a < b) ? a : b;
}

/* Apart from the session's, a plug-in's processes, ports and sockets are out of its commands' reach: else a signal
 * would open Node's debugger to them. It can still reach their ports, as a browser must. */
static void choose_commons(struct command *command)
{
	const struct session *session = command->session;
	struct confinement *confinement = &command->launch.confinement;
	struct err ignored; /* its warden then remembers nothing, which allows less */

	confinement->commons =
	        arena_format(&command->arena, "%s/commons/%s", session->hands->paths.state, session->record.info.id);
	if (!command->order.configured)
		return;
	folder_make(confinement->commons, &ignored);
	confinement->neighbours = confinement->commons;
	confinement->commons =
	        arena_format(&command->arena, "%s/plugin-%s", confinement->commons, command->order.exec.tool);
}

static void confine(struct command *command, struct policy *policy)
{
	const struct session *session = command->session;
	const struct session_info *info = &session->record.info;
	const struct settings *settings = &session->setup->settings;
	const struct exec *exec = &command->order.exec;
	struct launch *launch = &command->launch;
	struct network network = launch->confinement.network;

	policy_confine(policy, command->caps, command->read_only, &command->arena, &launch->confinement, &launch->step);
	launch->confinement.network = network;
	choose_commons(command);
	launch->argv = exec->argv;
	launch->cwd = exec->cwd;
	launch->env = environment(command, policy);
	launch->terminal = exec->terminal;
	launch->merged = exec->merged;
	launch->umask = session->setup->request.umask;
	launch->limits = (struct limits){settings->max_cpu_seconds, stricter(exec->max_memory, settings->max_memory),
	                                 settings->max_processes, settings->max_file_size};
	launch->step.journals = session->hands->journals;
	launch->step.workspace = info->workspace;
	launch->step.name = session->record.name;
	launch->step.session = info->id;
	launch->step.turn = info->turns;
	launch->step.argv = command->order.shown;
	launch->step.beyond_undo = beyond_undo(command);
	launch->step.max_bytes = settings->journal_size;
	launch->step.max_days = settings->journal_days;

	/* The command may outlive the setup that these point into. */
	MSG_COPY(launch, launch, launch, &command->arena);
}

static void start(struct command *command)
{
	const struct session *session = command->session;
	struct policy *policy = session->setup->policy;
	struct policy *apart =
	        command->order.configured ? policy_apart(policy, session->standing, command->order.exec.tool) : NULL;

	confine(command, apart ? apart : policy);
	policy_free(apart);
	command->outside = outside_source(command);
	if (command->order.kind != COMMAND_PLUGIN)
		session_taint(command->session, command->outside);
	command_run(command);
}

/* A secret may have been removed, or tied to other hosts, or the workspace moved, while the command waited. */
static void start_if_still_allowed(struct command *command)
{
	struct err err;

	if (caps_have(command->caps, CAP_SECRET))
		session_learn_secrets(command->session);
	if (session_check_place(command->session, &err) && command_check_secrets(command, &err))
		start(command);
	else
		command_refuse(command, &err);
}

static void on_admitted(void *arg, const struct network *network, const struct err *err)
{
	struct command *command = arg;

	command->at_gate = false;
	if (!err)
		MSG_COPY(network, &command->launch.confinement.network, network, &command->arena);
	if (command->state != COMMAND_WAITING)
		session_sweep(command->session);
	else if (err)
		command_refuse(command, err);
	else
		exclusive_await(command, start_if_still_allowed);
}

void command_launch(struct command *command)
{
	struct session *session = command->session;
	struct err err;

	if ((command->order.kind != COMMAND_TOOL &&
	     !command_screen(command, command->order.exec.argv, command->order.exec.input, &err)) ||
	    !command_audit(command, command->order.shown, NULL, &err)) {
		command->approved_by = NULL;
		command_refuse(command, &err);
		return;
	}
	grants_use(session, command->caps);
	command->launch.isolation = isolation_of(command);
	command->at_gate = command->launch.isolation == ISOLATION_CONFINED && caps_have(command->caps, CAP_HOST);
	if (command->at_gate)
		gate_admit(session->hands->gate, command->caps, session->setup->request.env, on_admitted, command);
	else
		exclusive_await(command, start_if_still_allowed);
}
