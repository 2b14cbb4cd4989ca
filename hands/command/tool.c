/* The tool request: a file tool or fetch, run as a confined command like any other. */
#include "common/os/file.h"
#include "common/tools.h"
#include "hands/command/command.h"
#include "hands/routes.h"
#include "hands/session/describe.h"
#include "rules/host.h"

#define TEXT_MAX_BYTES MIB

struct use {
	struct call *call;
	struct command *command;
};

static bool read_output(struct use *use, const struct result *result, struct tool_output *output, struct err *err)
{
	struct arena *arena = &use->call->arena;
	const char *name = use->command->order.exec.tool;

	if (result->cancelled || result->timed_out)
		return err_set(err, result->cancelled ? ERR_CANCELLED : ERR_TIMEOUT,
		               "%s was stopped before it finished", name);
	if (!MSG_UNPACK(result->out.text, tool_output, output, arena, err))
		return err_set(err, ERR_FAILED, "%s failed: %s", name,
		               result->err.text.n ? result->err.text.at : "it gave no result");

	const char *text = session_masked(use->command->session, output->text.at ? output->text : bytes_of(""), arena);

	FOR_EACH (denial, result->denials)
		if (output->failed && denial->hint)
			text = arena_format(arena, "%s\n%s", text, denial->hint);
	output->text = bytes_of(text);
	return true;
}

static void on_change(void *arg)
{
	struct use *use = arg;
	struct command *command = use->command;
	size_t length = spool_recent(&command->outputs[0]).n;
	struct tool_output output;
	struct err err;

	if (length >= SPOOL_WHOLE_MAX)
		command_cancel(command);
	if (command->state == COMMAND_WAITING || command->state == COMMAND_RUNNING)
		return;
	command_unfollow(command);
	if (*command->refusal.text) {
		call_fail(use->call, &command->refusal);
		return;
	}

	struct result result = command_result(command, length, &use->call->arena);

	FOR_EACH (file, result.masked)
		call_emit(use->call, MSG_OF(masked_file, file));
	if (read_output(use, &result, &output, &err))
		call_reply(use->call, MSG_OF(tool_output, &output));
	else
		call_fail(use->call, &err);
}

static void on_cancel(void *arg)
{
	struct use *use = arg;

	command_cancel(use->command);
}

/* A write makes its missing parents too, so the need is for the highest of them. */
static const char *highest_missing(const char *path, struct arena *arena)
{
	for (const char *slash; (slash = strrchr(path, '/')) && slash > path;) {
		const char *parent = arena_copy(arena, path, (size_t)(slash - path));

		if (file_info(parent).kind != FILE_MISSING)
			break;
		path = parent;
	}
	return path;
}

static bool derive_needs(const struct session *session, enum tool_reach reach, struct tool *tool, struct arena *arena,
                         struct needs *needs, struct err *err)
{
	if (reach == REACH_URL) {
		const char *host = host_of_url(tool->url ? tool->url : "", arena, err);

		strs_add(arena, &needs->hosts, host);
		return host;
	}
	if (reach == REACH_WRITE && !str_empty(tool->path) && strrchr(tool->path, '\0')[-1] == '/')
		return err_set(err, ERR_INVALID, "`path` ends in /, so it names a folder; name a file in it");
	if (!(tool->path = session_resolve(session, tool->path, arena, err)))
		return false;
	if (reach == REACH_READ)
		strs_add(arena, &needs->read, tool->path);

	/* In /tmp the warden alone knows what the session created. */
	if (reach == REACH_WRITE && !policy_is_shared(session->setup->policy, tool->path)) {
		strs_add(arena, &needs->write, highest_missing(tool->path, arena));
		if (needs->write.at[0] != tool->path)
			strs_add(arena, &needs->write, tool->path);
	}
	return true;
}

static void describe_use(const struct builtin *builtin, const struct tool *tool, struct arena *arena,
                         struct order *order)
{
	strs_add(arena, &order->shown, builtin->name);
	if (str_eq(builtin->name, "grep") && tool->pattern)
		strs_add(arena, &order->shown, tool->pattern);
	strs_add(arena, &order->shown, builtin->reach == REACH_URL ? tool->url : tool->path);
	if (str_eq(builtin->name, "edit") && tool->all)
		strs_add(arena, &order->shown, "--all");
	if (str_eq(builtin->name, "edit"))
		order->diff = describe_edit(tool->old, tool->new, arena);
	if (str_eq(builtin->name, "write"))
		order->diff = describe_edit((struct bytes){0}, tool->content, arena);
}

static bool make_order(const struct session *session, struct tool *tool, struct arena *arena, struct order *order,
                       struct err *err)
{
	const struct builtin *builtin = builtin_named(tool->name);
	OWNED(buf) struct buf packed = {0};

	if (!builtin || !builtin->program)
		return err_set(err, ERR_INVALID, "there is no tool \"%.64s\"", tool->name);
	if (builtin->reach == REACH_NOTHING)
		tool->path = NULL;
	if (!derive_needs(session, builtin->reach, tool, arena, &order->exec.needs, err))
		return false;
	if (tool->max_bytes <= 0)
		tool->max_bytes = 2 * session->setup->settings.output_shown;
	if (tool->max_bytes > TEXT_MAX_BYTES)
		tool->max_bytes = TEXT_MAX_BYTES;
	tool->stamps = arena_format(arena, "%s/tmp/.stamps", session->scratch);
	tool->token = NULL;
	tool->unwatched = order->unwatched = builtin->reach == REACH_NOTHING && !session->setup->isolated;
	message_pack(MSG_OF(tool, tool), &packed);

	describe_use(builtin, tool, arena, order);
	order->offline = builtin->reach != REACH_URL;
	order->quiet = builtin->reach == REACH_NOTHING;
	order->exec.call = tool->call;
	order->exec.tool = builtin->name;
	order->exec.input = (struct bytes){arena_copy(arena, packed.at, packed.n), packed.n};
	strs_add(arena, &order->exec.argv, paths_program(&session->hands->paths, builtin->program, arena));
	return order_check_size(order, err);
}

void on_tool(struct peer *peer, struct call *call)
{
	struct order order = {COMMAND_TOOL, .from_brain = peer->role == PEER_BRAIN};
	struct session *session;
	struct tool tool;
	struct err err;

	if (!CALL_READ(call, tool, &tool) || !(session = session_of(peer, call, tool.session, tool.token)))
		return;
	if (!make_order(session, &tool, &call->arena, &order, &err)) {
		call_fail(call, &err);
		return;
	}

	struct use *use = arena_alloc(&call->arena, sizeof(*use));

	*use = (struct use){call, command_new(session, &order)};
	use->command->follower = (struct follower){.changed = on_change, .arg = use};
	call->on_cancel = on_cancel;
	call->arg = use;
	command_admit(use->command);
}
