#include "cli/adapters/acp_updates.h"

#include "cli/terminal/report.h"
#include "common/os/paths.h"
#include "common/text.h"
#include "common/tools.h"

#define TITLE_MAX 200

static json_t *text_block(const char *text)
{
	return json_pack("{ss so}", "type", "text", "text", json_of_text(text));
}

json_t *acp_say(const char *kind, const char *text)
{
	return json_pack("{ss so}", "sessionUpdate", kind, "content", text_block(text));
}

/* Editors render Markdown, so what must be shown exactly goes in a fence that it cannot close. */
static json_t *verbatim(const char *text)
{
	OWNED(buf) struct buf fence = {0};

	buf_puts(&fence, "```");
	for (const char *run = text; (run = strchr(run, '`')); run += strspn(run, "`"))
		for (size_t length = strspn(run, "`"); fence.n <= length;)
			buf_puts(&fence, "`");

	OWNED(mem) char *fenced = xformat("%s\n%s\n%s", fence.at, text, fence.at);

	return json_pack("{ss so}", "type", "content", "content", text_block(fenced));
}

/* One side of the hunk that starts at `*diff`, which moves to its end. A line that starts with a backslash says that
 * the one above has no line end, or that the rest was cut. */
static json_t *hunk_side(const char **diff, char sign)
{
	OWNED(buf) struct buf side = {0};
	bool ours = false;

	for (size_t n; **diff && **diff != '@'; *diff += n) {
		const char *line = *diff;

		n = strcspn(line, "\n");
		n += line[n] == '\n';
		ours = *line == sign || *line == ' ' || (ours && *line == '\\');
		if (ours && side.n && str_starts(line, "\\ No newline"))
			buf_truncate(&side, side.n - 1);
		else if (ours)
			buf_add(&side, line + 1, n - 1);
	}
	return json_of_bytes(buf_bytes(&side));
}

/* ACP's diff is a text before and after, so each hunk is one. A new file has no text before. */
static json_t *diffs_of(const char *path, const char *diff, bool is_new)
{
	json_t *diffs = json_array();

	while (*diff) {
		if (*diff == '@') {
			diff += strcspn(diff, "\n");
			diff += *diff == '\n';
			continue;
		}

		const char *start = diff;
		OWNED(json) json_t *old = hunk_side(&start, '-');

		json_array_append_new(diffs,
		                      json_pack("{ss so sO? so}", "type", "diff", "path", json_of_text(path), "oldText",
		                                is_new ? NULL : old, "newText", hunk_side(&diff, '+')));
	}
	return diffs;
}

/* What a file tool asks for. Its argv is its name and its path. */
static json_t *asked_diffs(struct strs argv, const char *diff)
{
	return !str_empty(diff) && argv.n >= 2 ? diffs_of(argv.at[1], diff, !str_eq(argv.at[0], "edit")) : NULL;
}

static json_t *location(const char *path, int64_t line)
{
	return json_pack("[{so so*}]", "path", json_of_text(path), "line",
	                 line > 0 && line < INT32_MAX ? json_integer(line) : NULL);
}

/* A file tool's argv is its name, for grep the pattern, and its resolved path. */
static json_t *location_of(const char *tool, struct strs argv, int64_t line)
{
	const struct builtin *builtin = builtin_named(tool);
	bool on_a_file = builtin && builtin->program && (builtin->reach == REACH_READ || builtin->reach == REACH_WRITE);
	size_t at = str_eq(tool, "grep") ? 2 : 1;

	return on_a_file && argv.n > at && path_is_absolute(argv.at[at]) ? location(argv.at[at], line) : NULL;
}

int64_t acp_first_line(const struct tool_call *call)
{
	if (!str_eq(call->name, "read"))
		return 0;

	OWNED(json) json_t *arguments = json_parse(bytes_of(call->arguments ?: ""), IGNORED);

	return json_integer_value(json_object_get(arguments, "offset"));
}

json_t *acp_changed(const struct command_diff *changed, const char *path)
{
	const char *place = str_starts(changed->diff, "@@") ? strchr(changed->diff, '+') : NULL;
	long line = place ? strtol(place, NULL, 10) : 0;

	return json_pack("{ss so so so}", "sessionUpdate", "tool_call_update", "toolCallId",
	                 json_of_text(changed->call), "content",
	                 diffs_of(path, changed->diff, str_starts(changed->diff, "@@ -0,0 ")), "locations",
	                 location(path, line ?: 1));
}

/* A sub-agent's name goes first. */
static json_t *title_in(const char *task, const char *text)
{
	OWNED(buf) struct buf title = {0};

	if (task) {
		text_visible_line(&title, bytes_of(task));
		buf_puts(&title, ": ");
	}
	text_visible_line(&title, bytes_of(text));
	if (title.n > TITLE_MAX) {
		buf_truncate(&title, text_cut(buf_bytes(&title), TITLE_MAX));
		buf_puts(&title, "…");
	}
	return json_of_bytes(buf_bytes(&title));
}

static json_t *title_of(const char *task, struct strs argv)
{
	OWNED(buf) struct buf line = {0};

	text_quote_argv(&line, argv);
	return title_in(task, buf_text(&line));
}

static const char *kind_of(const char *name)
{
	static const char *const kinds[] = {
	        [REACH_NOTHING] = "think", [REACH_READ] = "search",     [REACH_WRITE] = "edit",
	        [REACH_URL] = "fetch",     [REACH_COMMAND] = "execute", [REACH_JOB] = "execute"};
	const struct builtin *tool = builtin_named(name);
	bool has_kind = tool && builtin_is_offered(tool) && tool->reach < countof(kinds);

	return str_eq(name, "read") ? "read" : has_kind ? kinds[tool->reach] : "other";
}

static json_t *of_notice(const struct notice *notice)
{
	OWNED(mem) char *text = xformat("\n\n(%s)\n\n", notice->text);

	return acp_say("agent_thought_chunk", text);
}

static json_t *of_tool_call(const struct tool_call *call)
{
	return json_pack("{ss so so ss ss}", "sessionUpdate", "tool_call", "toolCallId", json_of_text(call->call),
	                 "title", title_in(call->task, call->name), "kind", kind_of(call->name), "status", "pending");
}

/* The title, the path and the diff are hands' word for what runs, not the model's. */
json_t *acp_started(const struct command_started *command, int64_t line)
{
	struct strs argv = {command->argv.at, str_eq(command->tool, "repl") ? 1 : command->argv.n};

	return json_pack("{ss so so ss so* so*}", "sessionUpdate", "tool_call_update", "toolCallId",
	                 json_of_text(command->call), "title", title_of(command->task, argv), "status", "in_progress",
	                 "content", asked_diffs(argv, command->diff), "locations",
	                 location_of(command->tool, argv, line));
}

static json_t *of_task(const struct task_started *task)
{
	return json_pack("{ss so so ss s[o]}", "sessionUpdate", "tool_call_update", "toolCallId",
	                 json_of_text(task->call), "title",
	                 title_in(task->task, task->read_only ? "a read-only sub-agent" : "a sub-agent"), "status",
	                 "in_progress", "content", verbatim(task->prompt ?: ""));
}

json_t *acp_child_started(const struct task_started *task, const char *child)
{
	return json_pack("{ss ss so so s{ss}}", "sessionUpdate", "subagent_update", "sessionId", child, "title",
	                 title_in(NULL, task->task), "description", title_in(NULL, task->prompt), "state", "state",
	                 "running");
}

json_t *acp_child_link(const struct task_started *task, const char *child)
{
	json_t *update = of_task(task);

	json_array_append_new(json_object_get(update, "content"),
	                      json_pack("{ss ss}", "type", "session", "sessionId", child));
	return update;
}

json_t *acp_child_ended(const char *child, const char *stop_reason)
{
	return json_pack("{ss ss s{ss ss}}", "sessionUpdate", "subagent_update", "sessionId", child, "state", "state",
	                 "idle", "stopReason", stop_reason);
}

/* No update takes a message back. */
static json_t *of_rewound(const struct rewound *rewound)
{
	OWNED(json) json_t *prompt = title_in(NULL, rewound->prompt);
	OWNED(json) json_t *quoted = verbatim(json_string_value(prompt));
	OWNED(mem)
	char *text = xformat(
	        "\n\nThe conversation was rewound to before this prompt:\n\n%s\n\nSession %s has all of it.\n\n",
	        json_text_at(json_object_get(quoted, "content"), "text"), rewound->branch ?: "");

	return acp_say("agent_message_chunk", text);
}

static json_t *of_tool_result(const struct tool_result *result)
{
	return json_pack("{ss so ss s[o]}", "sessionUpdate", "tool_call_update", "toolCallId",
	                 json_of_text(result->call), "status", result->failed ? "failed" : "completed", "content",
	                 verbatim(result->text ? result->text : ""));
}

static json_t *of_plan(const struct plan *plan)
{
	json_t *entries = json_array();

	FOR_EACH (step, plan->steps)
		json_array_append_new(
		        entries,
		        json_pack("{so ss ss}", "content", json_of_text(step->text), "priority", "medium", "status",
		                  strs_has(STRS("in_progress", "completed"), step->status) ? step->status : "pending"));
	return json_pack("{ss so}", "sessionUpdate", "plan", "entries", entries);
}

/* ACP's cost is the whole session's, and has no way to say that a part of it is unknown. */
static json_t *of_usage(const struct usage *usage)
{
	const struct bill *total = &usage->total;
	json_t *cost = total->priced_replies && !total->unpriced_replies
	                       ? json_pack("{sf ss}", "amount", (double)total->cost / 1e6, "currency", "USD")
	                       : NULL;

	return json_pack("{ss sI sI so*}", "sessionUpdate", "usage_update", "used", (json_int_t)usage->context_used,
	                 "size", (json_int_t)usage->context_size, "cost", cost);
}

json_t *acp_ending(const struct turn_ended *ended, const char *session)
{
	OWNED(mem) char *undo = xformat("waldo undo --turn --in %s", session);
	OWNED(buf) struct buf text = {0};

	if (ended->ending == ENDING_LIMIT && ended->reason)
		buf_printf(&text, "\n\n%s", ended->reason);
	if (ended->changes.added || ended->changes.changed || ended->changes.removed) {
		buf_puts(&text, "\n\n");
		report_changes(&text, &ended->changes, undo);
	}
	return text.n ? acp_say("agent_message_chunk", text.at) : NULL;
}

json_t *acp_update(const struct client_event *event)
{
	if (event->text)
		return acp_say("agent_message_chunk", event->text->text);
	if (event->reasoning)
		return acp_say("agent_thought_chunk", event->reasoning->text);
	if (event->question_closed && event->question_closed->instead)
		return acp_say("user_message_chunk", event->question_closed->instead);
	if (event->steered)
		return acp_say("user_message_chunk", event->steered->text);
	if (event->rewound)
		return of_rewound(event->rewound);
	if (event->task_started)
		return of_task(event->task_started);
	if (event->notice)
		return of_notice(event->notice);
	if (event->tool_call)
		return of_tool_call(event->tool_call);
	if (event->tool_result)
		return of_tool_result(event->tool_result);
	if (event->plan)
		return of_plan(event->plan);
	return event->usage && !event->usage->task ? of_usage(event->usage) : NULL;
}

static json_t *option(enum choice choice, const char *name, const char *kind)
{
	return json_pack("{ss ss ss}", "optionId", choice_name((int)choice), "name", name, "kind", kind);
}

bool acp_stands_alone(const struct question *question)
{
	return question->command || !question->call;
}

static json_t *question_title(const struct question *question)
{
	OWNED(mem) char *held = xformat("%s waits for your answer", question->program ?: "A command");

	return question->command ? title_in(question->task, held) : title_of(question->task, question->argv);
}

json_t *acp_answered(const struct question_closed *closed)
{
	return json_pack("{ss so ss}", "sessionUpdate", "tool_call_update", "toolCallId", json_of_text(closed->id),
	                 "status", closed->choice == CHOICE_DENY ? "failed" : "completed");
}

json_t *acp_permission(const struct question *question)
{
	OWNED(json) json_t *diffs = asked_diffs(question->argv, question->diff);
	json_t *content = json_pack("[o]", verbatim(question->text ?: ""));

	/* No comes first, for an editor that starts on the first. */
	json_t *options = json_pack("[oo]", option(CHOICE_DENY, "Deny", "reject_once"),
	                            option(CHOICE_ONCE, "Allow once", "allow_once"));

	json_array_extend(content, diffs);
	if (!question->once_only) {
		json_array_append_new(options, option(CHOICE_SESSION, "Allow for this session", "allow_always"));
		json_array_append_new(options, option(CHOICE_ALWAYS, "Always allow in this workspace", "allow_always"));
		json_array_append_new(options, option(CHOICE_EVERYWHERE, "Always allow, everywhere", "allow_always"));
	}
	return json_pack("{so s{so so so} so}", "sessionId", json_of_text(question->session), "toolCall", "toolCallId",
	                 json_of_text(acp_stands_alone(question) ? question->id : question->call), "title",
	                 question_title(question), "content", content, "options", options);
}
