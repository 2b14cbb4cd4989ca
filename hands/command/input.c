#include "hands/command/input.h"

#include <inttypes.h>

#include "common/json.h"
#include "common/tool_name.h"
#include "hands/session/turn.h"

#define PLUGIN_INPUT_MAX (4 * MIB)

bool input_may_drive(const struct command *command, bool from_brain, struct err *err)
{
	const struct session *session = command->session;
	const char *tool = command->order.exec.tool;

	if (session_read_only(session) && !command->read_only)
		return err_set(err, ERR_DENIED, "this turn is read-only, and that job can write");
	if (session->setup->isolated && command->launch.isolation == ISOLATION_HOST)
		return err_set(err, ERR_DENIED, "that job began before the session had a sandbox; kill it");
	if (!from_brain || command->order.kind == COMMAND_PLUGIN)
		return true;
	return turn_allows_tool(session, tool, err) && (str_eq(tool, "repl") || turn_allows_tool(session, "job", err));
}

static bool check_rate(struct command *command, struct err *err)
{
	struct session *session = command->session;
	int64_t per_minute = session->setup->settings.plugin_calls_per_minute;

	if (command->order.kind != COMMAND_PLUGIN)
		return session_count_command(session, err);
	return rate_allows(&session->plugin_rate, per_minute) ||
	       err_set(err, ERR_LIMIT, "more than %" PRId64 " plug-in calls in a minute (plugin_calls_per_minute)",
	               per_minute);
}

/* Some servers match a member's name in any letter case, so no unknown one may come along. */
static bool has_only(json_t *object, struct strs known)
{
	for (void *member = json_object_iter(object); member; member = json_object_iter_next(object, member))
		if (!strs_has(known, json_object_iter_key(member)))
			return false;
	return json_is_object(object);
}

static bool check_call(const struct command *plugin, json_t *params, struct err *err)
{
	OWNED(buf) struct buf name = {0};
	const json_t *own = json_object_get(params, "name");

	if (!has_only(params, STRS("name", "arguments", "_meta")) ||
	    !tool_name_valid((struct bytes){json_string_value(own), json_string_length(own)}))
		return err_set(err, ERR_INVALID, "a call to a plug-in has a tool's name, its arguments, and no more");
	tool_name_for_model(&name, plugin->order.exec.tool, json_string_value(own));
	return turn_allows_tool(plugin->session, name.at, err);
}

/* All but a call only greets the plug-in, lists its tools, or answers it. */
static bool check_message(const struct command *plugin, json_t *message, bool *calls, struct err *err)
{
	struct strs handshake = STRS("server/discover", "initialize", "notifications/initialized",
	                             "notifications/cancelled", "tools/list");
	const json_t *method = json_object_get(message, "method");

	if (!has_only(message, STRS("jsonrpc", "id", "method", "params", "result", "error")))
		return err_set(err, ERR_INVALID, "a plug-in takes JSON-RPC messages, one a line");
	if (!method || strs_has(handshake, json_string_value(method)))
		return true;
	if (!str_eq(json_string_value(method), "tools/call"))
		return err_set(err, ERR_DENIED, "only a plug-in's tools may be used");
	*calls = true;
	return check_call(plugin, json_object_get(message, "params"), err);
}

/* Each message is written out afresh, so that a repeated member or a bare CR cannot make the server read
 * something else than hands did. */
static bool check_messages(const struct command *plugin, struct bytes *input, bool *calls, struct arena *arena,
                           struct err *err)
{
	OWNED(buf) struct buf checked = {0};

	if (input->n > PLUGIN_INPUT_MAX)
		return err_set(err, ERR_LIMIT, "a call to a plug-in is at most 4 MiB");
	for (struct bytes rest = *input; rest.n;) {
		const char *end = memchr(rest.at, '\n', rest.n);
		size_t length = end ? (size_t)(end - rest.at) + 1 : rest.n;
		OWNED(json) json_t *message = json_parse((struct bytes){rest.at, length}, err);

		if (!check_message(plugin, message, calls, err))
			return false;
		json_append(&checked, message);
		buf_puts(&checked, "\n");
		rest = (struct bytes){rest.at + length, rest.n - length};
	}
	*input = (struct bytes){arena_copy(arena, checked.at, checked.n), checked.n};
	return true;
}

/* The label is the sender's word for it, so the record holds the input itself too. */
static bool audit_input(struct command *command, const char *label, struct bytes input, bool allowed, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	const char *shown = command_excerpt(command, input, &arena);

	return command_audit(command, STRS("input", label ? label : shown, shown), allowed ? NULL : err->text,
	                     allowed ? err : &(struct err){0}) &&
	       allowed;
}

bool input_admit_to_job(struct command *command, bool from_brain, struct bytes *input, const char **label,
                        struct arena *arena, struct err *err)
{
	bool is_plugin = command->order.kind == COMMAND_PLUGIN, calls = !from_brain;
	bool allowed =
	        input_may_drive(command, from_brain, err) &&
	        (!command_input_full(command) || err_set(err, ERR_BUSY, "the job has not read its earlier input")) &&
	        check_rate(command, err) &&
	        (!is_plugin || !from_brain || check_messages(command, input, &calls, arena, err)) &&
	        command_screen(command, (struct strs){0}, *input, err);

	*label = command_excerpt(command, *label ? bytes_of(*label) : *input, arena);
	if (!audit_input(command, *label, *input, allowed, err))
		return false;
	if (is_plugin && calls)
		session_taint(command->session, command->outside);
	return true;
}

bool input_admit_more(struct command *command, struct bytes input, struct err *err)
{
	bool from_brain = command->order.from_brain;
	bool allowed =
	        (!from_brain || check_rate(command, err)) && command_screen(command, (struct strs){0}, input, err);

	return (allowed && !from_brain) || audit_input(command, NULL, input, allowed, err);
}
