/* Prepares a turn of each kind, and ends it. */
#include "brain/turn.h"

#include <inttypes.h>

#include "brain/plugins/plugins.h"
#include "brain/session/rewind.h"
#include "brain/tools/batch.h"
#include "brain/tools/tool.h"
#include "brain/tools/tools.h"
#include "common/store/notices.h"
#include "common/text.h"
#include "proto/turns.h"

#define SYNC_DELAY_MS 200 /* a sync blocks every session, so turns that end together share one */
#define UNHEARD "unheard"
#define MAX_ANSWER_BYTES (6 * MIB) /* it must fit a frame, with a reason that repeats it */

/* They cannot join the conversation while a call is open, and must outlive a crash meanwhile. */
static void remember_said(struct open_turn *turn)
{
	OWNED(buf) struct buf json = {0};

	if (turn->said)
		json_append(&json, turn->said);
	conversation_remember(turn->scope.session->conversation, UNHEARD, buf_bytes(&json), IGNORED);
}

/* A message of its own, since a command could forge any wording inside a tool's result. */
static void add_said(struct open_turn *turn, const char *note, const char *text)
{
	OWNED(mem) char *both = xformat("%s%s", note, text);
	json_t *message = message_from_user(both);

	json_object_set_new(message, "steer", json_true());
	turn->said = turn->said ?: json_array();
	json_array_append_new(turn->said, message);
	remember_said(turn);
}

void turn_hear(struct open_turn *turn, const char *text)
{
	add_said(turn, turn->task ? "[The user says this to you and to the agent that gave you your job.]\n" : "",
	         text);
	turn->shared.messages++;
	EACH_LINKED (child, turn->tasks)
		turn_hear(child, text);
}

void turn_hear_refusal(struct open_turn *turn, const char *text, const char *task)
{
	OWNED(mem)
	char *note = task ? xformat("[The user said this to the sub-agent \"%s\", and not to you.]\n", task) : NULL;

	add_said(turn, note ?: "", text);
	if (turn->batch)
		batch_overrule(turn->batch);
	EACH_LINKED (child, turn->tasks)
		if (str_eq(child->scope.agent.task, task))
			turn_hear_refusal(child, text, NULL);
}

bool turn_listens(const struct open_turn *turn)
{
	return turn_is_task(turn->scope.think.kind) && !turn->shared.stopping;
}

bool turn_store_said(struct open_turn *turn, struct err *err)
{
	OWNED(json) json_t *said = turn->said;

	turn->said = NULL;
	turn->scope.heard = turn->scope.shared->messages;
	EACH_ITEM (message, said)
		if (!conversation_add(turn->scope.session->conversation, message, err))
			return false;
	if (said)
		remember_said(turn);
	return true;
}

static void tell_notices(struct open_turn *turn)
{
	struct strs notices = {0};

	if (turn_has_prompt(turn->scope.think.kind))
		notices_take(turn->brain->store.folder, &turn->scope.call->arena, &notices);
	FOR_EACH (text, notices)
		scope_notice(&turn->scope, "warning", "%s", *text);
}

void turn_free(struct open_turn *turn)
{
	meter_close(turn->meter);
	survey_free(turn->survey);
	model_close(turn->window.model);
	batch_free(turn->batch);
	if (turn->request)
		conn_forget(turn->brain->hands, turn->request);
	if (turn->namer.request)
		conn_forget(turn->brain->hands, turn->namer.request);
	window_release(&turn->window);
	buf_release(&turn->answer);
	buf_release(&turn->notes);
	json_decref(turn->said);
	json_decref(turn->calls);
	free(turn);
}

static void answer_hands(struct open_turn *turn, enum ending ending, const char *reason)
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
	turn->shared.stopping = true;
	plugins_abandon(session->plugins);
	batch_free(turn->batch);
	turn->batch = NULL;
	if (!turn_store_said(turn, &err))
		scope_notice(&turn->scope, "warning", "What you typed was not stored: %s", err.text);
	text_abridge(&answer, buf_bytes(&turn->answer), MAX_ANSWER_BYTES);

	bool notes_untold = !turn->prompt_stored;
	struct model_reply failure = turn->failure ? *turn->failure : (struct model_reply){0};

	turn_free(turn);
	session->turn = NULL;
	call_reply(call, MSG(outcome, .ending = ending, .answer = answer.at, .reason = reason ? why.at : NULL,
	                     .messages = session->conversation->count, .fault = failure.fault,
	                     .cause = failure.fault ? failure.cause.text : NULL, .notes_untold = notes_untold));
	if ((session->conversation->count || session->conversation->unsaved) && !timer_pending(brain->sync))
		timer_set(brain->sync, SYNC_DELAY_MS);
}

void turn_end(struct open_turn *turn, enum ending ending, const char *reason)
{
	if (turn->task)
		task_answer(turn, ending, reason);
	else
		answer_hands(turn, ending, reason);
}

void turn_stop(struct open_turn *turn, enum ending ending, const char *fmt, ...)
{
	OWNED(buf) struct buf reason = {0};

	BUF_ADD_FORMATTED(&reason, fmt);
	turn_end(turn, ending, buf_text(&reason));
}

struct meter *turn_meter(const struct open_turn *turn)
{
	while (turn->task)
		turn = turn->task->scope->turn;
	return turn->meter;
}

bool turn_may_spend(struct open_turn *turn)
{
	struct err err;

	if (meter_allows(turn_meter(turn), &err))
		return true;
	turn_end(turn, err.code == ERR_LIMIT ? ENDING_LIMIT : ENDING_FAILED, err.text);
	return false;
}

void turn_interrupt(struct open_turn *turn)
{
	if (turn->batch)
		batch_stop(turn->batch);
	else
		turn_end(turn, ENDING_CANCELLED, "interrupted");
}

static void on_cancel(void *arg)
{
	struct open_turn *turn = arg;

	turn->shared.stopping = true;
	plugins_abandon(turn->scope.session->plugins);
	turn_interrupt(turn);
}

json_t *turn_tools(const struct open_turn *turn)
{
	return tools_offered(&turn->scope, turn->brain->built_in_tools);
}

static void list_tools(struct open_turn *turn)
{
	OWNED(json) json_t *tools = turn_tools(turn);

	json_append(&turn->answer, tools);
	turn_end(turn, ENDING_DONE, NULL);
}

static bool on_lone_result(void *arg, json_t *message)
{
	struct open_turn *turn = arg;

	buf_puts(&turn->answer, member_bytes(message, "text").at);
	EACH_ITEM (image, json_object_get(message, "images"))
		if (turn->scope.think.kind == TURN_CALL)
			call_emit(turn->scope.call,
			          MSG(tool_image, json_text_at(image, "type"), json_text_at(image, "data")));
	return true;
}

static void on_lone_call_done(void *arg, const struct batch_summary *summary)
{
	struct open_turn *turn = arg;

	EACH_ITEM (message, turn->said)
		buf_printf(&turn->answer, "\nThe user says: %s", member_bytes(message, "text").at);
	json_release(&turn->said);
	remember_said(turn);
	turn_end(turn, summary->all_failed ? ENDING_FAILED : ENDING_DONE,
	         summary->all_failed ? buf_text(&turn->answer) : NULL);
}

/* One call, as a model would write it. */
static json_t *calls_of(json_t *name, const json_t *given)
{
	OWNED(buf) struct buf arguments = {0};
	char id[10];

	if (given && !json_is_null(given))
		json_append(&arguments, given);
	random_hex(id, sizeof(id));
	return json_pack("[{ss sO so}]", "id", id, "name", name, "arguments", json_of_text(arguments.at ?: "{}"));
}

static void run_calls(struct open_turn *turn, json_t *calls, const struct batch_ops *ops)
{
	OWNED(json) json_t *tools = turn_tools(turn);

	turn->batch = batch_new(&turn->scope, tools, calls, ops, turn);
	batch_run(turn->batch);
}

static void call_tool(struct open_turn *turn)
{
	static const struct batch_ops ops = {on_lone_result, on_lone_call_done};
	OWNED(json) json_t *request = json_parse(bytes_of(turn->scope.think.prompt ?: ""), IGNORED);
	OWNED(json) json_t *calls = calls_of(json_object_get(request, "name"), json_object_get(request, "arguments"));

	if (json_text_at(request, "name"))
		run_calls(turn, calls, &ops);
	else
		turn_end(turn, ENDING_FAILED, "a call's prompt must be a JSON object with a name and arguments");
}

static bool on_shell_result(void *arg, json_t *message)
{
	struct open_turn *turn = arg;

	on_lone_result(turn, message);
	return conversation_add(turn->scope.session->conversation, message, &turn->store_failure);
}

/* A command that fails has still been run, and its step says how it ended. */
static void on_shell_done(void *arg, UNUSED const struct batch_summary *summary)
{
	struct open_turn *turn = arg;
	const char *failure = turn->store_failure.text[0] ? turn->store_failure.text : NULL;

	turn_end(turn, failure ? ENDING_FAILED : ENDING_DONE, failure);
}

/* It is stored as a call and its result, so that what it prints is never taken for the user's words. */
static void run_shell(struct open_turn *turn)
{
	static const struct batch_ops ops = {on_shell_result, on_shell_done};
	OWNED(json) json_t *name = json_string("shell");
	OWNED(json) json_t *arguments = json_pack("{so}", "command", json_of_text(turn->scope.think.prompt ?: ""));
	OWNED(json) json_t *calls = calls_of(name, arguments);
	OWNED(json)
	json_t *message = json_pack("{ss ss sO sb}", "role", "assistant", "text", "", "calls", calls, "by_user", true);
	struct err err;

	if (conversation_add(turn->scope.session->conversation, message, &err))
		run_calls(turn, calls, &ops);
	else
		turn_end(turn, ENDING_FAILED, err.text);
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
	if (!turn_may_spend(turn))
		return;
	turn->window.fitted = on_compacted;
	window_set_prefix(&turn->window, turn_tools(turn));
	window_fit(&turn->window, PRESSURE_ALL);
}

static struct source_means means_of(const struct open_turn *turn)
{
	return (struct source_means){turn->brain->pool, &turn->scope.think, &turn->brain->store.db};
}

static void on_surveyed(void *arg)
{
	struct open_turn *turn = arg;

	survey_report(turn->survey, turn->window.model, &turn->answer);
	turn_end(turn, ENDING_DONE, NULL);
}

static void list_models(struct open_turn *turn)
{
	turn->survey = survey_start(turn->brain->loop, means_of(turn), &turn->scope.settings, on_surveyed, turn);
}

static const struct kind {
	void (*run)(struct open_turn *turn);
	bool uses_plugins, uses_history;
} kinds[] = {
        [TURN_PROMPT] = {prompt_complete, .uses_plugins = true, .uses_history = true},
        [TURN_PLAN] = {prompt_complete, .uses_plugins = true, .uses_history = true},
        [TURN_COMMAND] = {prompt_complete, .uses_plugins = true, .uses_history = true},
        [TURN_SHELL] = {run_shell, .uses_history = true},
        [TURN_COMPACT] = {compact, .uses_history = true},
        [TURN_TOOLS] = {list_tools, .uses_plugins = true},
        [TURN_CALL] = {call_tool, .uses_plugins = true},
        [TURN_CHECK] = {check_model},
        [TURN_MODELS] = {list_models},
};

static void run(void *arg)
{
	struct open_turn *turn = arg;

	kinds[turn->scope.think.kind].run(turn);
}

static void ready_plugins(struct open_turn *turn)
{
	if (turn->scope.think.has_plugins && kinds[turn->scope.think.kind].uses_plugins)
		plugins_refresh(&turn->scope, run, turn);
	else
		run(turn);
}

static void on_instructions(void *arg, struct frame *response, const struct err *err)
{
	struct open_turn *turn = arg;
	struct arena *arena = &turn->scope.call->arena;
	struct tool_output *output = arena_alloc(arena, sizeof(*output));
	struct err failure = response ? (struct err){0} : *err;

	turn->request = 0;
	if (!response || !MSG_READ(response->message, tool_output, output, arena, &failure)) {
		scope_notice(&turn->scope, "warning", "AGENTS.md and skills were not read: %s", failure.text);
	} else if (output->failed) {
		scope_notice(&turn->scope, "warning", "AGENTS.md and skills were not read: %.*s", (int)output->text.n,
		             output->text.at ?: "");
	} else {
		turn->briefing = output;
	}
	ready_plugins(turn);
}

static bool repair_history(struct open_turn *turn, struct err *err)
{
	struct conversation *conversation = turn->scope.session->conversation;
	int64_t count = conversation->count,
	        lost = rewind_is_latest(conversation) ? 0 : turn->scope.think.messages - count;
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
	if (!conversation_repair(conversation, &repaired, err))
		return false;
	if (repaired)
		scope_notice(
		        &turn->scope, "warning",
		        "The outcome of %zu call%s from the last turn is unknown. The model is told so, and nothing is run again.",
		        repaired, repaired == 1 ? "" : "s");
	turn->said = json_parse(member_bytes(conversation->facts, UNHEARD), IGNORED);
	return turn_store_said(turn, err);
}

static bool open_model(struct open_turn *turn, struct err *err)
{
	struct scope *scope = &turn->scope;
	bool learns = kinds[scope->think.kind].uses_history;

	return (turn->window.model = model_open(turn->brain->pool, &scope->think, &scope->settings, err)) &&
	       (turn->meter = meter_open(means_of(turn), &scope->settings, turn->window.model, learns, err));
}

static void ask_for_instructions(void *arg)
{
	struct open_turn *turn = arg;
	const struct think *think = &turn->scope.think;

	if (turn_is_task(think->kind))
		turn->request = conn_request(turn->brain->hands,
		                             MSG(tool, .token = think->token, .name = "instructions",
		                                 .max_bytes = window_instruction_bytes(&turn->window)),
		                             (struct expect){.done = on_instructions, .arg = turn});
	else
		ready_plugins(turn);
}

static void take_prompt(void *arg)
{
	struct open_turn *turn = arg;
	struct err err;

	if (turn_has_prompt(turn->scope.think.kind) && !prompt_store(turn, &err))
		turn_end(turn, ENDING_FAILED, err.text);
	else if (turn->meter && meter_lacks_price(turn->meter))
		meter_await(turn->meter, ask_for_instructions, turn);
	else
		ask_for_instructions(turn);
}

/* Such a turn waits for a listing that is on its way, rather than be refused or summarised for a guessed window. */
static bool may_outgrow_window(const struct open_turn *turn)
{
	int64_t tokens = text_tokens(bytes_of(turn->scope.think.prompt)) +
	                 messages_tokens(turn->scope.session->conversation->context);

	return tokens > model_window(turn->window.model) / 2;
}

void turn_start(struct brain *brain, struct session *session, struct call *call, const struct think *think)
{
	struct open_turn *turn = session->turn = xalloc(sizeof(*turn));
	struct err err;

	turn->scope =
	        (struct scope){brain->hands, call, *think, .session = session, .turn = turn, .shared = &turn->shared};
	turn->brain = brain;
	turn->window = (struct window){.scope = &turn->scope, .arg = turn};
	call->on_cancel = on_cancel;
	call->arg = turn;
	if (!settings_load(&turn->scope.settings, NULL, (struct strs){0}, think->settings, &call->arena, &err) ||
	    (turn_uses_model(think->kind) && !open_model(turn, &err)) ||
	    (kinds[think->kind].uses_history && !repair_history(turn, &err)))
		turn_end(turn, ENDING_FAILED, err.text);
	else if (turn->meter && may_outgrow_window(turn))
		meter_await(turn->meter, take_prompt, turn);
	else
		take_prompt(turn);
}
