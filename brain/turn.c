/* Prepares a turn of each kind, and ends it. */
#include "brain/turn.h"

#include <inttypes.h>

#include "brain/grants_note.h"
#include "brain/plugins/plugins.h"
#include "brain/tools/batch.h"
#include "brain/tools/tools.h"
#include "common/store/notices.h"
#include "common/text.h"

#define SYNC_DELAY_MS 200          /* a sync blocks every session, so turns that end together share one */
#define MAX_ANSWER_BYTES (6 * MIB) /* it must fit a frame, with a reason that repeats it */

extern const char brain_data_planning_txt[];

void turn_hear(struct open_turn *turn, const char *text)
{
	buf_printf(&turn->said, "%s%s", turn->said.n ? "\n" : "", text);
	if (turn->batch)
		batch_overrule(turn->batch);
}

/* A message of its own, since a command could forge any wording inside a tool's result. */
bool turn_store_said(struct open_turn *turn, struct err *err)
{
	OWNED(json) json_t *message = turn->said.n ? message_from_user(turn->said.at) : NULL;

	buf_release(&turn->said);
	return !message || conversation_add(turn->scope.session->conversation, message, err);
}

static void tell_notices(struct open_turn *turn)
{
	struct strs notices = {0};

	if (turn->scope.think.kind == TURN_PROMPT || turn->scope.think.kind == TURN_PLAN)
		notices_take(turn->brain->store.folder, &turn->scope.call->arena, &notices);
	FOR_EACH (text, notices)
		scope_notice(&turn->scope, "warning", "%s", *text);
}

void turn_end(struct open_turn *turn, enum ending ending, const char *reason)
{
	OWNED(buf) struct buf answer = {0}, why = {0};
	struct session *session = turn->scope.session;
	struct brain *brain = turn->brain;
	struct call *call = turn->scope.call;
	struct err err;

	if (!conversation_catch_up(session->conversation))
		scope_notice(
		        &turn->scope, "warning",
		        "This conversation is not stored yet, since %s. It is lost if waldo stops before that is mended.",
		        session->conversation->why_unsaved.text);
	tell_notices(turn);
	text_repair(&why, bytes_of(reason ?: ""));
	model_close(turn->window.model);
	plugins_abandon(session->plugins);
	batch_free(turn->batch);
	if (!turn_store_said(turn, &err))
		scope_notice(&turn->scope, "warning", "What you typed was not stored: %s", err.text);
	if (turn->request)
		conn_forget(brain->hands, turn->request);
	text_abridge(&answer, buf_bytes(&turn->answer), MAX_ANSWER_BYTES);
	window_release(&turn->window);
	buf_release(&turn->answer);
	free(turn);
	session->turn = NULL;
	call_reply(call, MSG(outcome, .ending = ending, .answer = answer.at, .reason = reason ? why.at : NULL,
	                     .messages = session->conversation->count));
	if ((session->conversation->count || session->conversation->unsaved) && !timer_pending(brain->sync))
		timer_set(brain->sync, SYNC_DELAY_MS);
}

void turn_stop(struct open_turn *turn, enum ending ending, const char *fmt, ...)
{
	OWNED(buf) struct buf reason = {0};

	BUF_ADD_FORMATTED(&reason, fmt);
	turn_end(turn, ending, buf_text(&reason));
}

static void on_cancel(void *arg)
{
	turn_end(arg, ENDING_CANCELLED, "interrupted");
}

static json_t *offered(const struct open_turn *turn)
{
	return tools_offered(&turn->scope, turn->brain->built_in_tools);
}

static void list_tools(struct open_turn *turn)
{
	OWNED(json) json_t *tools = offered(turn);

	json_append(&turn->answer, tools);
	turn_end(turn, ENDING_DONE, NULL);
}

static bool on_lone_result(void *arg, json_t *message)
{
	struct open_turn *turn = arg;

	buf_puts(&turn->answer, member_bytes(message, "text").at);
	return true;
}

static void on_lone_call_done(void *arg, const struct batch_summary *summary)
{
	struct open_turn *turn = arg;

	if (turn->said.n)
		buf_printf(&turn->answer, "\nThe user says: %s", turn->said.at);
	buf_release(&turn->said);
	turn_end(turn, summary->all_failed ? ENDING_FAILED : ENDING_DONE,
	         summary->all_failed ? buf_text(&turn->answer) : NULL);
}

static void call_tool(struct open_turn *turn)
{
	static const struct batch_ops ops = {on_lone_result, on_lone_call_done};
	OWNED(buf) struct buf arguments = {0};
	struct err err;
	OWNED(json) json_t *request = json_parse(bytes_of(turn->scope.think.prompt ?: ""), &err);
	const json_t *given = json_object_get(request, "arguments");
	char id[10];

	if (!json_text_at(request, "name")) {
		turn_end(turn, ENDING_FAILED, "a call's prompt must be a JSON object with a name and arguments");
		return;
	}
	if (given && !json_is_null(given))
		json_append(&arguments, given);
	random_hex(id, sizeof(id));

	OWNED(json) json_t *tools = offered(turn);
	OWNED(json)
	json_t *calls = json_pack("[{ss sO so}]", "id", id, "name", json_object_get(request, "name"), "arguments",
	                          json_of_text(arguments.at ?: "{}"));

	turn->batch = batch_new(&turn->scope, tools, calls, &ops, turn);
	batch_run(turn->batch);
}

static void on_checked(void *arg, const struct model_reply *reply)
{
	struct open_turn *turn = arg;

	buf_puts(&turn->answer, member_bytes(reply->message, "text").at);
	turn_end(turn, reply->message ? ENDING_DONE : ENDING_FAILED, reply->message ? NULL : reply->err.text);
}

static void check_model(struct open_turn *turn)
{
	static const struct model_ops ops = {.done = on_checked};
	OWNED(json) json_t *messages = json_pack("[o]", message_from_user("Say OK."));

	model_ask(turn->window.model, &(struct model_request){.system = "Reply with one word.", .messages = messages},
	          &ops, turn);
}

static void on_compacted(void *arg, const struct err *failure)
{
	struct open_turn *turn = arg;
	const json_t *first = json_array_get(turn->scope.session->conversation->context, 0);

	buf_puts(&turn->answer, member_bytes(first, "summary").at);
	turn_end(turn, failure ? ENDING_FAILED : ENDING_DONE, failure ? failure->text : NULL);
}

static void compact(struct open_turn *turn)
{
	turn->window.fitted = on_compacted;
	window_set_prefix(&turn->window, offered(turn));
	window_fit(&turn->window, PRESSURE_ALL);
}

static void converse(struct open_turn *turn)
{
	struct err err;

	window_set_prefix(&turn->window, offered(turn));
	if (window_adopt_prefix(&turn->window, &err))
		steps_start(turn);
	else
		turn_end(turn, ENDING_FAILED, err.text);
}

static const struct kind {
	void (*run)(struct open_turn *turn);
	bool uses_model, uses_tools, uses_history, has_prompt;
} kinds[] = {
        [TURN_PROMPT] = {converse, .uses_model = true, .uses_tools = true, .uses_history = true, .has_prompt = true},
        [TURN_PLAN] = {converse, .uses_model = true, .uses_tools = true, .uses_history = true, .has_prompt = true},
        [TURN_COMPACT] = {compact, .uses_model = true, .uses_history = true},
        [TURN_TOOLS] = {list_tools, .uses_tools = true},
        [TURN_CALL] = {call_tool, .uses_tools = true},
        [TURN_CHECK] = {check_model, .uses_model = true},
};

static void run(void *arg)
{
	struct open_turn *turn = arg;

	kinds[turn->scope.think.kind].run(turn);
}

static void ready_plugins(struct open_turn *turn)
{
	if (turn->scope.think.has_plugins && kinds[turn->scope.think.kind].uses_tools)
		plugins_refresh(&turn->scope, run, turn);
	else
		run(turn);
}

static void on_instructions(void *arg, struct frame *response, const struct err *err)
{
	struct open_turn *turn = arg;
	struct tool_output output;
	struct err failure = response ? (struct err){0} : *err;

	turn->request = 0;
	if (!response || !MSG_READ(response->message, tool_output, &output, &turn->scope.call->arena, &failure))
		scope_notice(&turn->scope, "warning", "AGENTS.md and skills were not read: %s", failure.text);
	else if (output.failed)
		scope_notice(&turn->scope, "warning", "AGENTS.md and skills were not read: %.*s", (int)output.text.n,
		             output.text.at ?: "");
	else if (!conversation_remember(turn->scope.session->conversation, "instructions", output.text, &failure)) {
		turn_end(turn, ENDING_FAILED, failure.text);
		return;
	}
	ready_plugins(turn);
}

static bool repair_history(struct open_turn *turn, struct err *err)
{
	int64_t count = turn->scope.session->conversation->count, lost = turn->scope.think.messages - count;
	size_t repaired;

	if (lost > 0 && !count)
		return err_set(
		        err, ERR_NOT_FOUND,
		        "this session's conversation is lost, since %s/conversations.db no longer holds it; start a new session",
		        turn->brain->store.folder);
	if (lost > 0)
		scope_notice(&turn->scope, "warning",
		             "The last %" PRId64
		             " messages of this conversation are lost, and the model does not know of them.",
		             lost);
	if (!conversation_repair(turn->scope.session->conversation, &repaired, err))
		return false;
	if (repaired)
		scope_notice(
		        &turn->scope, "warning",
		        "The outcome of %zu call%s from the last turn is unknown. The model is told so, and nothing is run again.",
		        repaired, repaired == 1 ? "" : "s");
	return true;
}

/* The user's words, after any notes. */
static json_t *prompt_message(const struct think *think, const char *grants)
{
	OWNED(buf) struct buf text = {0};
	json_t *message;

	FOR_EACH (note, think->notes)
		buf_printf(&text, "[%s]\n", *note);
	buf_puts(&text, grants);
	if (think->kind == TURN_PLAN)
		buf_puts(&text, brain_data_planning_txt);
	else if (think->read_only)
		buf_puts(&text, "[For this request the workspace is read-only.]\n");
	buf_puts(&text, str_empty(think->prompt) ? "Continue." : think->prompt);
	message = message_from_user(buf_text(&text));
	if (!str_empty(think->prompt))
		json_object_set_new(message, "prompt", json_true());
	return message;
}

/* Before anything that waits, so that no crash can lose it. */
static bool store_prompt(struct open_turn *turn, struct err *err)
{
	struct conversation *conversation = turn->scope.session->conversation;
	const char *grants = grants_note(conversation, &turn->scope.think, &turn->scope.call->arena);
	OWNED(json) json_t *message = prompt_message(&turn->scope.think, grants);

	window_set_prefix(&turn->window, offered(turn));
	return window_admits(&turn->window, message, err) && conversation_add(conversation, message, err) &&
	       grants_note_told(conversation, grants, err);
}

static bool prepare(struct open_turn *turn, struct err *err)
{
	struct scope *scope = &turn->scope;
	const struct kind *kind = &kinds[scope->think.kind];

	if (!settings_load(&scope->settings, NULL, (struct strs){0}, scope->think.settings, &scope->call->arena, err))
		return false;
	if (kind->uses_model &&
	    !(turn->window.model = model_open(turn->brain->pool, &scope->think, &scope->settings, err)))
		return false;
	return (!kind->uses_history || repair_history(turn, err)) && (!kind->has_prompt || store_prompt(turn, err));
}

void turn_start(struct brain *brain, struct session *session, struct call *call, const struct think *think)
{
	struct open_turn *turn = session->turn = xalloc(sizeof(*turn));
	struct err err;

	turn->scope = (struct scope){brain->hands, call, *think, .session = session};
	turn->brain = brain;
	turn->window = (struct window){.scope = &turn->scope, .arg = turn};
	call->on_cancel = on_cancel;
	call->arg = turn;
	if (!prepare(turn, &err))
		turn_end(turn, ENDING_FAILED, err.text);
	else if (kinds[think->kind].has_prompt && !conversation_recall(session->conversation, "instructions"))
		turn->request = conn_request(brain->hands,
		                             MSG(tool, .token = think->token, .name = "instructions",
		                                 .max_bytes = window_instruction_bytes(&turn->window)),
		                             (struct expect){.done = on_instructions, .arg = turn});
	else
		ready_plugins(turn);
}
