#include "hands/command/input.h"

#include <inttypes.h>

#include "common/tool_name.h"
#include "hands/session/turn.h"

#define PLUGIN_INPUT_MAX (4 * MIB)

bool input_may_drive(const struct run *run, const struct caller *caller, struct err *err)
{
	const struct decision *decision = permit_decision(run->outcome.permit);
	const struct open_turn *turn = caller->session->turn;
	const char *tool = run->request->exec.tool;

	if (caller->read_only && !decision->read_only)
		return err_set(err, ERR_DENIED, "this turn is read-only, and that job can write");
	if (!decision_is_within(decision, caller->authority))
		return err_set(err, ERR_DENIED,
		               "that job has another client's rights, or more than this turn has; kill it");
	if (!caller->is_brain || run->request->kind == REQUEST_PLUGIN)
		return true;
	return turn_allows_tool(turn, tool, err) && (str_eq(tool, "repl") || turn_allows_tool(turn, "job", err));
}

static bool check_plugin_input(const struct run *plugin, const struct caller *caller, struct bytes *input, bool *calls,
                               struct arena *arena, struct err *err)
{
	struct session *session = caller->session;
	int64_t per_minute = caller->authority->settings.plugin_calls_per_minute;
	struct text_read reading;

	if (!rate_allows(&session->plugin_rate, per_minute))
		return err_set(err, ERR_LIMIT,
		               "more than %" PRId64 " plug-in calls in a minute (plugin_calls_per_minute)", per_minute);
	if (!caller->is_brain)
		return *calls = true;
	if (input->n > PLUGIN_INPUT_MAX)
		return err_set(err, ERR_LIMIT, "a call to a plug-in is at most 4 MiB");
	if (!parser_read(&session->parser, &(struct read_text){TEXT_PLUGIN_INPUT, *input}, arena, &reading, err))
		return false;
	if (reading.values.n && !session->turn->lists_followed)
		return err_set(err, ERR_DENIED, "the lists of servers have not been read in this turn");
	FOR_EACH (own, reading.values) {
		OWNED(buf) struct buf name = {0};

		tool_name_for_model(&name, plugin->request->exec.tool, *own);
		if (!tools_allow(plugin->request->tools.only, plugin->request->tools.denied, *own))
			return err_set(err, ERR_DENIED, "%s is switched off in the list of servers", name.at);
		if (!turn_allows_tool(session->turn, name.at, err) || !turn_count_effect(session->turn, err))
			return false;
	}
	*input = reading.text;
	*calls = reading.values.n;
	return true;
}

bool input_admit_to_job(const struct run *run, const struct caller *caller, struct bytes *input, const char **label,
                        struct arena *arena, struct err *err)
{
	const struct permit *permit = run->outcome.permit;
	bool calls = false;
	bool allowed =
	        input_may_drive(run, caller, err) &&
	        (!run_input_full(run) || err_set(err, ERR_BUSY, "the job has not read its earlier input")) &&
	        (run->request->kind == REQUEST_PLUGIN ? check_plugin_input(run, caller, input, &calls, arena, err)
	                                              : caller_count_command(caller, caller->is_brain, err)) &&
	        request_screen(run->request, (struct strs){0}, *input, err);

	if (!(*label = audit_input(permit, *label, *input, allowed ? NULL : err->text, arena, err)))
		return false;
	if (calls)
		session_taint(caller->session, decision_outside(permit_decision(permit), arena));
	return true;
}

bool input_admit_more(const struct run *run, struct bytes input, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	const struct caller *caller = &run->request->caller;
	bool allowed = (!caller->is_brain || caller_count_command(caller, false, err)) &&
	               request_screen(run->request, (struct strs){0}, input, err);

	return (allowed && !caller->is_brain) ||
	       audit_input(run->outcome.permit, NULL, input, allowed ? NULL : err->text, &arena, err);
}
