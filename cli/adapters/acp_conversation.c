#include "cli/adapters/acp_conversation.h"

#include <inttypes.h>

#include "cli/adapters/acp_input.h"
#include "cli/adapters/acp_updates.h"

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
	rpc_send(conversation->rpc, id, "session/request_permission", acp_permission(&put));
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
	json_t *update = path ? acp_changed(changed, path) : acp_update(event);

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

static void end_turn(struct conversation *conversation, const struct turn_ended *ended)
{
	for (void *left; (left = json_object_iter(conversation->children));)
		end_child(conversation, json_object_iter_key(left), true);
	json_object_clear(conversation->diffs);
	conversation->cancelled = false;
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

	if (failure && failure->code == ERR_CLOSED)
		return;
	if (response && !MSG_READ(response->message, tool_output, &output, &arena, IGNORED))
		output = (struct tool_output){0};
	keep_commands(conversation, (struct named_prompts){output.skills}, conversation->announced);
}

void conversation_list_commands(struct conversation *conversation)
{
	conn_request(conversation->cli->client.conn, MSG(tool, conversation->session.id, .name = "instructions"),
	             (struct expect){.done = on_skills, .arg = conversation});
}

static void on_event(void *arg, const struct client_event *event)
{
	OWNED(arena) struct arena arena = {0};
	struct conversation *conversation = arg;

	if (event->tool_result)
		end_child(conversation, event->tool_result->call, event->tool_result->failed);
	if (event->task_started && event->task_started->call && conversation->shows_children)
		start_child(conversation, event->task_started, event->frame->seq);
	else
		send_update(conversation, update_with_diffs(conversation, event));
	if (event->turn_started && !conversation->prompt)
		send_update(conversation, acp_say("user_message_chunk", acp_typed(event->turn_started, &arena)));
	if (event->named_prompts)
		keep_commands(conversation, *event->named_prompts, *event->named_prompts);
	if (event->question && !conversation->following.replaying)
		ask(conversation, event->question);
	if (event->question_closed && json_object_del(conversation->asked, event->question_closed->id) == 0)
		send_update(conversation, acp_answered(event->question_closed));
	if (event->turn_ended)
		end_turn(conversation, event->turn_ended);
}

void conversation_init(struct conversation *conversation, const struct rpc *rpc, struct cli *cli, bool shows_children)
{
	*conversation = (struct conversation){rpc,
	                                      cli,
	                                      shows_children,
	                                      .following = {on_event, conversation, .refused = on_refused},
	                                      .diffs = json_object(),
	                                      .asked = json_object(),
	                                      .children = json_object()};
}

void conversation_release(struct conversation *conversation)
{
	json_decref(conversation->prompt);
	json_decref(conversation->diffs);
	json_decref(conversation->asked);
	json_decref(conversation->children);
	arena_release(&conversation->arena);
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
