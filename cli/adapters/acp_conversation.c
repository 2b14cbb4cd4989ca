#include "cli/adapters/acp_conversation.h"

#include <inttypes.h>

#include "cli/adapters/acp_input.h"
#include "cli/adapters/acp_modes.h"
#include "cli/adapters/acp_updates.h"
#include "proto/turns.h"

/* A sub-agent's call is that of its `task`, a slash, and its own. */
static const char *session_of(const struct conversation *conversation, const char *call)
{
	EACH_MEMBER (task, child, conversation->children)
		if (call && str_starts(call, task) && call[strlen(task)] == '/')
			return json_string_value(child);
	return conversation->session.id;
}

/* Takes over `update`. */
static void send_update(const struct conversation *conversation, json_t *update)
{
	if (update)
		rpc_send(conversation->rpc, NULL, "session/update",
		         json_pack("{ss so}", "sessionId", session_of(conversation, json_text_at(update, "toolCallId")),
		                   "update", update));
}

/* The PIN is typed into waldo, never into another program. */
static void ask(const struct conversation *conversation, const struct question *question)
{
	if (question->level == LEVEL_C) {
		send_update(conversation, acp_say("agent_message_chunk",
		                                  "\n\nThis step is level C and takes your PIN. "
		                                  "Run `waldo approve` in a terminal to see it and answer.\n\n"));
		return;
	}

	OWNED(json) json_t *id = json_of_text(question->id);
	struct question put = *question;

	if (acp_stands_alone(question))
		json_object_set_new(conversation->asked, question->id, json_true());
	else
		put.session = session_of(conversation, question->call);
	json_object_set_new(conversation->put, question->id, json_true());
	rpc_send(conversation->rpc, id, "session/request_permission", acp_permission(&put));
}

bool conversation_take_question(struct conversation *conversation, const char *id)
{
	return id && json_object_del(conversation->put, id) == 0;
}

static void withdraw(struct conversation *conversation, const char *question)
{
	OWNED(json) json_t *params = json_pack("{so}", "requestId", json_of_text(question));

	if (conversation_take_question(conversation, question))
		rpc_send(conversation->rpc, NULL, "$/cancel_request", json_incref(params));
}

/* It may have been answered in a terminal, or have timed out. */
static void close_question(struct conversation *conversation, const struct question_closed *closed)
{
	withdraw(conversation, closed->id);
	if (json_object_del(conversation->asked, closed->id) == 0)
		send_update(conversation, acp_answered(closed));
}

static void end_prompt(struct conversation *conversation, enum ending ending, const char *reason)
{
	static const char *const reasons[] = {
	        [ENDING_DONE] = "end_turn", [ENDING_LIMIT] = "max_turn_requests", [ENDING_CANCELLED] = "cancelled"};
	OWNED(json) json_t *id = conversation->prompt;

	conversation->prompt = NULL;
	if (id && ending == ENDING_FAILED)
		rpc_fail(conversation->rpc, id, RPC_INTERNAL_ERROR, reason, NULL);
	else if (id)
		rpc_reply(conversation->rpc, id, json_pack("{ss}", "stopReason", reasons[ending]));
}

static void on_refused(void *conversation, const struct err *why)
{
	end_prompt(conversation, ENDING_FAILED, why->text);
}

/* Each diff is shown as it is asked for, and then as it was made. */
static json_t *update_with_diffs(struct conversation *conversation, const struct client_event *event)
{
	const struct command_started *started = event->command_started;
	const struct command_diff *changed = event->command_diff;
	const struct tool_result *result = event->tool_result;
	const char *path = changed && changed->call ? json_text_at(conversation->diffs, changed->call) : NULL;
	json_t *update =
	        path ? acp_changed(changed, path)
	        : started && started->call
	                ? acp_started(started, json_integer_value(json_object_get(conversation->lines, started->call)))
	                : acp_update(event);

	if (started && started->call && json_object_get(update, "content"))
		json_object_set_new(conversation->diffs, started->call, json_of_text(started->argv.at[1]));
	if (result && result->call && json_object_del(conversation->diffs, result->call) == 0 && !result->failed)
		json_object_del(update, "content");
	return update;
}

static void start_child(struct conversation *conversation, const struct task_started *task, int64_t seq)
{
	OWNED(mem) char *child = xformat("%s-%" PRId64, conversation->session.id, seq);

	json_object_set_new(conversation->children, task->call, json_string(child));
	send_update(conversation, acp_child_started(task, child));
	send_update(conversation, acp_child_link(task, child));
}

static void end_child(struct conversation *conversation, const char *call, bool failed)
{
	const char *child = call ? json_text_at(conversation->children, call) : NULL;

	if (!child)
		return;
	send_update(conversation, acp_child_ended(child, !failed                   ? "end_turn"
	                                                 : conversation->cancelled ? "cancelled"
	                                                                           : "error"));
	json_object_del(conversation->children, call);
}

/* A session that is loaded goes on in the mode of its last task. */
static void start_turn(struct conversation *conversation, const struct turn_started *started)
{
	OWNED(arena) struct arena arena = {0};

	conversation->may_write = turn_is_task(started->kind) && started->kind != TURN_PLAN;
	if (conversation->following.replaying && turn_is_task(started->kind))
		conversation->mode = started->kind == TURN_PLAN ? TURN_PLAN : TURN_PROMPT;
	if (!conversation->prompt)
		send_update(conversation, acp_say("user_message_chunk", acp_typed(started, &arena)));
}

static void end_turn(struct conversation *conversation, const struct turn_ended *ended)
{
	for (void *left; (left = json_object_iter(conversation->children));)
		end_child(conversation, json_object_iter_key(left), true);
	json_object_clear(conversation->diffs);
	json_object_clear(conversation->lines);
	conversation->cancelled = conversation->may_write = false;
	send_update(conversation, acp_ending(ended, conversation->session.id));
	end_prompt(conversation, ended->ending, ended->reason);
}

static void keep_commands(struct conversation *conversation, struct named_prompts skills,
                          struct named_prompts announced)
{
	struct arena former = conversation->arena;

	conversation->arena = (struct arena){0};
	MSG_COPY(named_prompts, &conversation->skills, &skills, &conversation->arena);
	MSG_COPY(named_prompts, &conversation->announced, &announced, &conversation->arena);
	arena_release(&former);
	if (!conversation->following.replaying)
		send_update(conversation, acp_commands(conversation->skills.prompts, conversation->announced.prompts));
}

/* Without the skills there are still those that are built in. */
static void on_skills(void *arg, struct frame *response, const struct err *failure)
{
	OWNED(arena) struct arena arena = {0};
	struct conversation *conversation = arg;
	struct tool_output output = {0};

	conversation->skills_request = 0;
	if (failure && failure->code == ERR_CLOSED)
		return;
	if (response && !MSG_READ(response->message, tool_output, &output, &arena, IGNORED))
		output = (struct tool_output){0};
	keep_commands(conversation, (struct named_prompts){output.skills}, conversation->announced);
}

void conversation_list_commands(struct conversation *conversation)
{
	if (!conversation->skills_request)
		conversation->skills_request = conn_request(conversation->cli->client.conn,
		                                            MSG(tool, conversation->session.id, .name = "instructions"),
		                                            (struct expect){.done = on_skills, .arg = conversation});
}

static void on_event(void *arg, const struct client_event *event)
{
	struct conversation *conversation = arg;

	if (event->tool_call && event->tool_call->call)
		json_object_set_new(conversation->lines, event->tool_call->call,
		                    json_integer(acp_first_line(event->tool_call)));
	if (event->tool_result)
		end_child(conversation, event->tool_result->call, event->tool_result->failed);
	if (event->task_started && event->task_started->call && conversation->shows_children)
		start_child(conversation, event->task_started, event->frame->seq);
	else
		send_update(conversation, update_with_diffs(conversation, event));
	if (event->turn_started)
		start_turn(conversation, event->turn_started);
	if (event->named_prompts)
		keep_commands(conversation, *event->named_prompts, *event->named_prompts);
	if (event->question && !conversation->following.replaying)
		ask(conversation, event->question);
	if (event->question_closed)
		close_question(conversation, event->question_closed);
	if (event->turn_ended)
		end_turn(conversation, event->turn_ended);
}

struct conversation *conversation_new(const struct rpc *rpc, struct cli *cli, bool shows_children)
{
	struct conversation *conversation = xalloc(sizeof(*conversation));

	*conversation = (struct conversation){rpc,
	                                      cli,
	                                      shows_children,
	                                      .following = {on_event, conversation, .refused = on_refused},
	                                      .mode = TURN_PROMPT,
	                                      .lines = json_object(),
	                                      .put = json_object(),
	                                      .diffs = json_object(),
	                                      .asked = json_object(),
	                                      .children = json_object()};
	return conversation;
}

void conversation_free(struct conversation *conversation)
{
	json_decref(conversation->lines);
	json_decref(conversation->put);
	json_decref(conversation->prompt);
	json_decref(conversation->diffs);
	json_decref(conversation->asked);
	json_decref(conversation->children);
	arena_release(&conversation->arena);
	arena_release(&conversation->session_arena);
	free(conversation);
}

void conversation_warn_of_tier(const struct conversation *conversation)
{
	if (!conversation->session.isolated)
		send_update(conversation, acp_say("agent_message_chunk",
		                                  "Warning: this is the host tier. Commands are not isolated.\n\n"));
}

void conversation_ask_waiting(const struct conversation *conversation)
{
	struct cli *cli = conversation->cli;
	struct question_listing all;

	if (conversation->session.waiting &&
	    CONN_CALL(cli->client.conn, MSG(questions), question_listing, &all, &cli->arena, IGNORED))
		FOR_EACH (question, all.questions)
			if (str_eq(question->session, conversation->session.id))
				ask(conversation, question);
}

void conversation_cancel(struct conversation *conversation)
{
	conversation->cancelled = conversation->prompt != NULL;
	follow_cancel_turn(&conversation->following);
}

bool conversation_set_mode(struct conversation *conversation, const char *id, struct err *err)
{
	bool read_only = conversation->session.read_only;
	bool writing = conversation->may_write || (conversation->prompt && conversation->prompt_kind != TURN_PLAN);
	enum turn_kind mode;

	if (!acp_mode_named(id, &mode, err))
		return false;
	if (mode == TURN_PLAN && writing && !read_only)
		return err_set(err, ERR_BUSY,
		               "the turn that is running can still change files; stop it, then change the mode");
	conversation->mode = mode;
	send_update(conversation, json_pack("{ss ss}", "sessionUpdate", "current_mode_update", "currentModeId", id));
	send_update(conversation, json_pack("{ss so}", "sessionUpdate", "config_option_update", "configOptions",
	                                    acp_options(mode, read_only)));
	return true;
}

void conversation_close(struct conversation *conversation)
{
	struct client *client = &conversation->cli->client;

	if (conversation->prompt)
		conversation_cancel(conversation);
	while (conversation->prompt && !client->closed)
		loop_once(client->loop);
	follow_stop(&conversation->following);
	if (conversation->skills_request)
		conn_forget(client->conn, conversation->skills_request);
	for (void *left; (left = json_object_iter(conversation->put));)
		withdraw(conversation, json_object_iter_key(left));
	conn_call(client->conn, MSG(session_close, conversation->session.id), NULL, NULL, NULL, IGNORED);
}
