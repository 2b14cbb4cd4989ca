/* The agent loop: fit the window, ask the model, run its calls, and see whether to go on. */
#include <inttypes.h>

#include "brain/briefing.h"
#include "brain/misfire.h"
#include "brain/prefix.h"
#include "brain/tools/batch.h"
#include "brain/tools/tools.h"
#include "brain/turn.h"

#define MAX_UNFINISHED_REPLIES 3
#define REPEATS_WARN 3 /* rounds of a cycle: the same steps, with the same results */
#define REPEATS_STOP 5

/* A reply that is neither an answer nor a call: what the model is told, and why the turn ends if it keeps on. */
struct lapse {
	const char *note, *reason;
	enum ending ending;
};

static const struct lapse cut_off = {
        "[Your reply was cut off by the output limit, and no tool call in it was run. Go on from there. If a call was "
        "too long, make several smaller calls.]",
        "replies in a row were cut off by the model's output limit", ENDING_LIMIT};
static const struct lapse empty = {"[Your reply was empty. Call a tool, or give your answer.]",
                                   "empty replies in a row came from the model", ENDING_FAILED};
static const struct lapse written_call = {
        "[Not run: you wrote this call as text. If you meant to run it, make it again, as a tool call.]",
        "tool calls in a row came as text, and none was run. Check that the server is set up for this model's tool "
        "calls (llama-server needs --jinja, and vLLM --tool-call-parser)",
        ENDING_FAILED};
static const struct lapse garbled = {
        "[The server could not parse your tool call, so nothing was run. Make one call, with valid JSON arguments. "
        "If it was long, make several smaller calls.]",
        "tool calls in a row could not be parsed by the server", ENDING_FAILED};

static const char loop_note[] =
        "[You are repeating the same calls and getting the same results. Try something different, "
        "or stop and say what blocks you. If you repeat them, you will be stopped.]";

static void next_step(struct open_turn *turn);

/* Ends the turn, and returns false, if the message cannot be stored. */
static bool record(struct open_turn *turn, json_t *message)
{
	struct err err;

	if (conversation_add(turn->scope.session->conversation, message, &err))
		return true;
	turn_end(turn, ENDING_FAILED, err.text);
	return false;
}

static void go_on_after(struct open_turn *turn, const char *note)
{
	OWNED(json) json_t *message = message_from_user(note);

	if (record(turn, message))
		next_step(turn);
}

static bool on_result(void *arg, json_t *message)
{
	struct open_turn *turn = arg;

	return conversation_add(turn->scope.session->conversation, message, &turn->store_failure);
}

static void on_folders_read(void *arg, struct frame *response, UNUSED const struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf note = {0};
	struct open_turn *turn = arg;
	struct tool_output output;

	turn->request = 0;
	if (response && MSG_TAKE(response->message, tool_output, &output, &arena))
		briefing_add_files(turn->scope.session->conversation, output.files, &note);
	if (note.n)
		go_on_after(turn, note.at);
	else
		next_step(turn);
}

/* A subfolder's instructions follow the step in which the model first worked there. */
static void look_around(struct open_turn *turn)
{
	OWNED(arena) struct arena arena = {0};
	const struct scope *scope = &turn->scope;
	struct strs folders = briefing_new_folders(scope, turn->calls, &arena);

	if (folders.n)
		turn->request =
		        conn_request(scope->hands,
		                     MSG(tool, .token = scope->think.token, .name = "instructions", .folders = folders,
		                         .max_bytes = window_instruction_bytes(&turn->window) / 2),
		                     (struct expect){.done = on_folders_read, .arg = turn});
	else
		next_step(turn);
}

enum repetition { REPETITION_NONE, REPETITION_WARN, REPETITION_STOP };

/* `step` is a hash of the step's calls and their results. */
static enum repetition repeats_note(struct repeats *repeats, uint64_t step)
{
	int rounds = 1;

	for (int i = 0; i < repeats->known; i++) {
		repeats->matched[i] = repeats->recent[i] == step ? repeats->matched[i] + 1 : 0;
		if (rounds < 1 + repeats->matched[i] / (i + 1))
			rounds = 1 + repeats->matched[i] / (i + 1);
	}
	memmove(repeats->recent + 1, repeats->recent, sizeof(repeats->recent) - sizeof(step));
	repeats->recent[0] = step;
	repeats->known += repeats->known < REPEATS_MAX_PERIOD;

	bool warned = repeats->warned;

	repeats->warned = rounds >= REPEATS_WARN;
	if (!warned)
		return repeats->warned ? REPETITION_WARN : REPETITION_NONE;
	return rounds >= REPEATS_STOP ? REPETITION_STOP : REPETITION_NONE;
}

static void on_calls_done(void *arg, const struct batch_summary *summary)
{
	struct open_turn *turn = arg;
	const struct settings *settings = &turn->scope.settings;
	enum repetition repetition = REPETITION_NONE;

	batch_free(turn->batch);
	turn->batch = NULL;
	turn->failed_steps = summary->all_failed ? turn->failed_steps + 1 : 0;
	if (summary->progress)
		turn->repeats = (struct repeats){0};
	else if (settings->stop_loops)
		repetition = repeats_note(&turn->repeats, summary->hash);

	if (turn->store_failure.text[0]) {
		turn_end(turn, ENDING_FAILED, turn->store_failure.text);
	} else if (turn->scope.shared->stopping) {
		turn_interrupt(turn);
	} else if (repetition == REPETITION_STOP) {
		turn_end(
		        turn, ENDING_LIMIT,
		        "the model is in a loop: after a warning, it kept repeating the same calls with the same results");
	} else if (settings->max_failures > 0 && turn->failed_steps >= settings->max_failures) {
		turn_stop(turn, ENDING_LIMIT,
		          "the limit of %" PRId64 " consecutive failures was reached (max_failures)",
		          settings->max_failures);
	} else if (repetition == REPETITION_WARN) {
		scope_notice(&turn->scope, "loop", "The model is repeating itself, and has been warned.");
		go_on_after(turn, loop_note);
	} else {
		look_around(turn);
	}
}

static void run_calls(struct open_turn *turn, json_t *calls)
{
	static const struct batch_ops ops = {on_result, on_calls_done};

	turn->unfinished_replies = 0;
	buf_truncate(&turn->answer, 0);
	turn->batch = batch_new(&turn->scope, turn->window.tools, calls, &ops, turn);
	json_decref(turn->calls);
	turn->calls = batch_as_taken(turn->batch);
	batch_run(turn->batch);
}

/* Ends the turn at the last one. `aside` may be empty. */
static bool allow_lapse(struct open_turn *turn, const struct lapse *lapse, const char *aside)
{
	if (++turn->unfinished_replies < MAX_UNFINISHED_REPLIES)
		return true;
	turn_stop(turn, lapse->ending, "%d %s%s", MAX_UNFINISHED_REPLIES, lapse->reason, aside);
	return false;
}

/* `detail` may be empty. */
static void on_lapse(struct open_turn *turn, const struct lapse *lapse, const char *detail)
{
	OWNED(mem) char *aside = xformat(*detail ? " (%s)" : "%s", detail), *note = xformat("%s%s", lapse->note, aside);

	if (allow_lapse(turn, lapse, aside))
		go_on_after(turn, note);
}

/* Ollama drops a call of a tool that does not exist, and leaves the reply empty. */
static void on_empty(struct open_turn *turn)
{
	OWNED(buf) struct buf note = {0};

	buf_puts(&note, empty.note);
	tools_add_choice(&note, turn->window.tools);
	if (allow_lapse(turn, &empty, ""))
		go_on_after(turn, note.at);
}

/* Told in words, a small model writes the same text again. So the call is stored as a real one that failed: the
 * server's template then shows the model the form that it should have had. */
static void on_written_call(struct open_turn *turn, json_t *message)
{
	OWNED(json) json_t *call = misfire_call(member_bytes(message, "text"));
	OWNED(buf) struct buf why = {0};
	char id[10];

	scope_notice(&turn->scope, "warning", "The model wrote a tool call as text. It was not run.");
	if (!call) {
		if (record(turn, message))
			on_lapse(turn, &written_call, "");
		return;
	}
	random_hex(id, sizeof(id));
	json_object_set_new(call, "id", json_string(id));
	if (!tools_tell_absence(&why, &turn->scope, turn->window.tools, json_text_at(call, "name")))
		buf_puts(&why, written_call.note);

	OWNED(json) json_t *made = json_pack("{ss ss s[O]}", "role", "assistant", "text", "", "calls", call);
	OWNED(json) json_t *result = message_answering(call, true, buf_bytes(&why));

	if (record(turn, made) && record(turn, result) && allow_lapse(turn, &written_call, ""))
		next_step(turn);
}

/* The user has seen the first answer, but a sub-agent's parent has not. */
static void answer_again(struct open_turn *turn)
{
	if (turn->task)
		buf_puts(&turn->answer, "\n\n");
	else
		buf_truncate(&turn->answer, 0);
	next_step(turn);
}

static void on_message(struct open_turn *turn, const struct model_reply *reply)
{
	struct bytes text = member_bytes(reply->message, "text");
	json_t *calls = message_calls(reply->message);
	enum misfire misfire = misfire_of(text, reply->stop == MODEL_COMPLETE ? turn->window.tools : NULL);

	turn->overflowed = false;
	window_observe(&turn->window, reply);
	if ((misfire == MISFIRE_NONE || json_array_size(calls)) && !record(turn, reply->message))
		return;
	if (misfire == MISFIRE_NONE) {
		struct bytes answer = misfire_less_reasoning(text);

		buf_add(&turn->answer, answer.at, answer.n);
	} else if (text.n && !turn->task && !json_array_size(calls)) {
		call_emit(turn->scope.call, MSG(text, "\n\n")); /* so that the next reply does not run on from it */
	}
	if (reply->stop == MODEL_REFUSED)
		turn_end(turn, ENDING_FAILED, "the provider's filter refused to answer");
	else if (json_array_size(calls))
		run_calls(turn, calls);
	else if (reply->stop == MODEL_CUT)
		on_lapse(turn, &cut_off, "");
	else if (reply->stop == MODEL_GARBLED)
		on_lapse(turn, &garbled, reply->err.text);
	else if (misfire == MISFIRE_EMPTY)
		on_empty(turn);
	else if (misfire == MISFIRE_WRITTEN_CALL)
		on_written_call(turn, reply->message);
	else if (turn->said)
		answer_again(turn);
	else
		turn_end(turn, ENDING_DONE, NULL);
}

/* The error may have told of a smaller window, in which fewer tools are offered in full. */
static void on_overflow(struct open_turn *turn)
{
	struct err err;

	turn->overflowed = true;
	if (model_window(turn->window.model) != turn->scope.session->window_tokens)
		prefix_set(turn);
	if (window_adopt_prefix(&turn->window, &err))
		window_fit(&turn->window, PRESSURE_OVERFLOW);
	else
		turn_end(turn, ENDING_FAILED, err.text);
}

static void on_reply(void *arg, const struct model_reply *reply)
{
	struct open_turn *turn = arg;

	if (reply->message) {
		on_message(turn, reply);
	} else if (reply->stop != MODEL_OVERFLOW) {
		turn->failure = reply;
		turn_end(turn, ENDING_FAILED, reply->err.text);
	} else if (turn->overflowed) {
		turn_stop(turn, ENDING_FAILED, "the request does not fit the model's window even after compaction (%s)",
		          reply->err.text);
	} else {
		on_overflow(turn);
	}
}

static void on_text(void *arg, const char *piece)
{
	struct open_turn *turn = arg;

	call_emit(turn->scope.call, MSG(text, .text = piece));
}

static void on_reasoning(void *arg, const char *piece)
{
	struct open_turn *turn = arg;

	call_emit(turn->scope.call, MSG(reasoning, .text = piece));
}

static void on_notice(void *arg, const char *kind, const char *text)
{
	struct open_turn *turn = arg;

	scope_notice(&turn->scope, kind, "%s", text);
}

static void on_fitted(void *arg, const struct err *failure)
{
	static const struct model_ops aloud = {on_text, on_reasoning, on_notice, on_reply};
	static const struct model_ops silent = {.notice = on_notice, .done = on_reply};
	struct open_turn *turn = arg;
	struct model_request request = window_request(&turn->window);
	struct err err;

	/* The user may have spoken during a summary, and it has its cost. */
	if (failure || !turn_store_said(turn, &err))
		turn_end(turn, ENDING_FAILED, (failure ?: &err)->text);
	else if (turn_may_spend(turn))
		model_ask(turn->window.model, &request, turn->task ? &silent : &aloud, turn);
}

static void next_step(struct open_turn *turn)
{
	const struct settings *settings = &turn->scope.settings;
	struct err err;

	if (!turn_store_said(turn, &err)) {
		turn_end(turn, ENDING_FAILED, err.text);
	} else if (settings->max_steps > 0 && turn->scope.shared->steps >= settings->max_steps) {
		turn_stop(turn, ENDING_LIMIT, "the limit of %" PRId64 " steps was reached (--max-steps, or max_steps)",
		          settings->max_steps);
	} else if (settings->turn_tokens > 0 && turn->scope.shared->tokens >= settings->turn_tokens) {
		turn_stop(turn, ENDING_LIMIT, "the limit of %" PRId64 " tokens was reached (turn_tokens)",
		          settings->turn_tokens);
	} else if (turn_may_spend(turn)) {
		turn->scope.shared->steps++;
		window_fit(&turn->window, PRESSURE_USUAL);
	}
}

void steps_start(struct open_turn *turn)
{
	turn->window.fitted = on_fitted;
	next_step(turn);
}
