#include "cli/adapters/acp_updates.h"

#include "cli/terminal/report.h"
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

/* A line that starts with a backslash says that the side above it was cut short. */
static json_t *diff_side(const char *diff, char sign)
{
	OWNED(buf) struct buf side = {0};
	bool ours = false;

	for (size_t n; *diff; diff += n) {
		n = strcspn(diff, "\n");
		n += diff[n] == '\n';
		ours = *diff == sign || (ours && *diff == '\\');
		if (ours)
			buf_add(&side, diff + 1, n - 1);
	}
	return json_of_bytes(buf_bytes(&side));
}

/* A file tool's argv is its name and its path. */
static json_t *diff_of(struct strs argv, const char *diff)
{
	if (!diff || argv.n < 2)
		return NULL;
	return json_pack("{ss so so so}", "type", "diff", "path", json_of_text(argv.at[1]), "oldText",
	                 str_eq(argv.at[0], "edit") ? diff_side(diff, '-') : json_null(), "newText",
	                 diff_side(diff, '+'));
}

static json_t *title_of(struct strs argv)
{
	OWNED(buf) struct buf title = {0};

	text_quote_argv(&title, argv);
	if (title.n > TITLE_MAX) {
		buf_truncate(&title, text_cut(buf_bytes(&title), TITLE_MAX));
		buf_puts(&title, "…");
	}
	return json_of_bytes(buf_bytes(&title));
}

static const char *kind_of(const char *name)
{
	static const char *const kinds[] = {
	        [REACH_NOTHING] = "think", [REACH_READ] = "search",     [REACH_WRITE] = "edit",
	        [REACH_URL] = "fetch",     [REACH_COMMAND] = "execute", [REACH_JOB] = "execute"};
	const struct builtin *tool = builtin_named(name);

	return str_eq(name, "read") ? "read" : tool && builtin_is_offered(tool) ? kinds[tool->reach] : "other";
}

static json_t *of_notice(const struct notice *notice)
{
	OWNED(mem) char *text = xformat("\n\n(%s)\n\n", notice->text);

	return acp_say("agent_thought_chunk", text);
}

static json_t *of_tool_call(const struct tool_call *call)
{
	return json_pack("{ss so so ss ss}", "sessionUpdate", "tool_call", "toolCallId", json_of_text(call->call),
	                 "title", json_of_text(call->name), "kind", kind_of(call->name), "status", "pending");
}

/* The title and the diff are hands' word for what runs, not the model's. */
static json_t *of_command(const struct command_started *command)
{
	json_t *diff = diff_of(command->argv, command->diff);

	return json_pack("{ss so so ss so*}", "sessionUpdate", "tool_call_update", "toolCallId",
	                 json_of_text(command->call), "title",
	                 title_of(str_eq(command->tool, "repl") ? (struct strs){command->argv.at, 1} : command->argv),
	                 "status", "in_progress", "content", diff ? json_pack("[o]", diff) : NULL);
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

static json_t *of_usage(const struct usage *usage)
{
	return json_pack("{ss sI sI}", "sessionUpdate", "usage_update", "used", (json_int_t)usage->context_used, "size",
	                 (json_int_t)usage->context_size);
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
	if (event->notice)
		return of_notice(event->notice);
	if (event->tool_call)
		return of_tool_call(event->tool_call);
	if (event->command_started)
		return of_command(event->command_started);
	if (event->tool_result)
		return of_tool_result(event->tool_result);
	if (event->plan)
		return of_plan(event->plan);
	return event->usage ? of_usage(event->usage) : NULL;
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
	OWNED(buf) struct buf title = {0};

	if (!question->command)
		return title_of(question->argv);
	text_visible_line(&title, bytes_of(question->program ?: "A command"));
	buf_puts(&title, " waits for your answer");
	return json_of_bytes(buf_bytes(&title));
}

json_t *acp_answered(const struct question_closed *closed)
{
	return json_pack("{ss so ss}", "sessionUpdate", "tool_call_update", "toolCallId", json_of_text(closed->id),
	                 "status", closed->choice == CHOICE_DENY ? "failed" : "completed");
}

json_t *acp_permission(const struct question *question)
{
	/* No comes first, for an editor that starts on the first. */
	json_t *options = json_pack("[oo]", option(CHOICE_DENY, "Deny", "reject_once"),
	                            option(CHOICE_ONCE, "Allow once", "allow_once"));

	if (!question->once_only) {
		json_array_append_new(options, option(CHOICE_SESSION, "Allow for this session", "allow_always"));
		json_array_append_new(options, option(CHOICE_ALWAYS, "Always allow in this workspace", "allow_always"));
		json_array_append_new(options, option(CHOICE_EVERYWHERE, "Always allow, everywhere", "allow_always"));
	}
	return json_pack("{so s{so so s[oo*]} so}", "sessionId", json_of_text(question->session), "toolCall",
	                 "toolCallId", json_of_text(acp_stands_alone(question) ? question->id : question->call),
	                 "title", question_title(question), "content", verbatim(question->text ? question->text : ""),
	                 diff_of(question->argv, question->diff), "options", options);
}

/* A file may hold a NUL, at which the prompt would end. */
static void add_text(struct buf *out, const json_t *block)
{
	const json_t *text = json_object_get(block, "text");

	text_repair(out, (struct bytes){json_string_value(text), json_string_length(text)});
}

static void add_file(struct buf *out, const char *uri, const json_t *resource)
{
	buf_printf(out, "\n<file uri=\"%s\">\n", uri);
	add_text(out, resource);
	buf_puts(out, "\n</file>\n");
}

bool acp_prompt(const json_t *blocks, struct buf *text, struct err *err)
{
	EACH_ITEM (block, blocks) {
		const json_t *resource = json_object_get(block, "resource");
		const char *uri = json_text_at(resource ? resource : block, "uri");

		if (json_text_at(block, "text"))
			add_text(text, block);
		else if (uri && json_text_at(resource, "text"))
			add_file(text, uri, resource);
		else if (uri)
			buf_printf(text, " %s ", uri);
		else
			return err_set(err, ERR_INVALID, "a prompt holds text and files; for an image, name its path");
	}
	return text->n || err_set(err, ERR_INVALID, "the prompt is empty");
}

static json_t *object_of_pairs(const json_t *pairs)
{
	json_t *object = json_object();

	EACH_ITEM (pair, pairs)
		json_object_set(object, json_text_at(pair, "name"), json_object_get(pair, "value"));
	return object;
}

void acp_servers(const json_t *servers, struct buf *file)
{
	OWNED(json) json_t *named = json_object();

	EACH_ITEM (server, servers) {
		json_t *entry = json_deep_copy(server);

		json_object_set_new(entry, "env", object_of_pairs(json_object_get(server, "env")));
		json_object_set_new(entry, "headers", object_of_pairs(json_object_get(server, "headers")));
		json_object_set_new(named, json_text_at(server, "name"), entry);
	}

	OWNED(json) json_t *whole = json_pack("{sO}", "mcpServers", named);

	if (json_object_size(named))
		json_append(file, whole);
}
