/* waldo acp: an editor as the front end. */
#include "cli/adapters/acp_updates.h"
#include "cli/adapters/rpc.h"

#define ACP_VERSION 1
#define SESSIONS_MAX 256

struct acp {
	struct rpc rpc;
	struct cli *cli;
	struct conversation *conversations;
	size_t count;
};

struct conversation {
	struct acp *acp;
	struct session_info session;
	json_t *prompt; /* the ID of the request that the open turn answers */
	json_t *diffs;  /* the calls that show a diff, which their result must not replace */
	json_t *asked;  /* the questions that are shown as calls of their own */
	struct following following;
	struct conversation *next;
};

/* Takes over `update`. */
static void send_update(const struct conversation *conversation, json_t *update)
{
	if (update)
		rpc_send(&conversation->acp->rpc, NULL, "session/update",
		         json_pack("{ss so}", "sessionId", conversation->session.id, "update", update));
}

static void keep_diffs(struct conversation *conversation, json_t *update)
{
	const char *call = json_text_at(update, "toolCallId"), *status = json_text_at(update, "status");

	if (str_eq(status, "in_progress") && json_object_get(update, "content"))
		json_object_set_new(conversation->diffs, call, json_true());
	else if (call && json_object_del(conversation->diffs, call) == 0 && str_eq(status, "completed"))
		json_object_del(update, "content");
}

/* The PIN is typed into waldo, never into another program. */
static void ask(const struct conversation *conversation, const struct question *question)
{
	OWNED(json) json_t *id = json_of_text(question->id);

	if (question->level != LEVEL_C && acp_stands_alone(question))
		json_object_set_new(conversation->asked, question->id, json_true());
	if (question->level == LEVEL_C)
		send_update(conversation, acp_say("agent_message_chunk",
		                                  "\n\nThis step is level C and takes your PIN. "
		                                  "Run `waldo approve` in a terminal to see it and answer.\n\n"));
	else
		rpc_send(&conversation->acp->rpc, id, "session/request_permission", acp_permission(question));
}

/* Anything but a choice that was offered is a no. */
static void on_permission(void *arg, json_t *id, json_t *result)
{
	const struct acp *acp = arg;
	const json_t *outcome = json_object_get(result, "outcome");
	struct answer answer = {json_string_value(id), CHOICE_DENY};

	for (int choice = 0; choice_name(choice); choice++)
		if (str_eq(json_text_at(outcome, "outcome"), "selected") &&
		    str_eq(json_text_at(outcome, "optionId"), choice_name(choice)))
			answer.choice = (enum choice)choice;
	if (answer.id)
		conn_request(acp->cli->client.conn, MSG_OF(answer, &answer), (struct expect){0});
}

static void end_prompt(struct conversation *conversation, enum ending ending, const char *reason)
{
	static const char *const reasons[] = {
	        [ENDING_DONE] = "end_turn", [ENDING_LIMIT] = "max_turn_requests", [ENDING_CANCELLED] = "cancelled"};
	OWNED(json) json_t *id = conversation->prompt;

	conversation->prompt = NULL;
	if (id && ending == ENDING_FAILED)
		rpc_fail(&conversation->acp->rpc, id, RPC_INTERNAL_ERROR, reason, NULL);
	else if (id)
		rpc_reply(&conversation->acp->rpc, id, json_pack("{ss}", "stopReason", reasons[ending]));
}

static void on_refused(void *conversation, const struct err *why)
{
	end_prompt(conversation, ENDING_FAILED, why->text);
}

static void on_event(void *arg, const struct client_event *event)
{
	struct conversation *conversation = arg;
	json_t *update = acp_update(event);

	keep_diffs(conversation, update);
	send_update(conversation, update);
	if (event->turn_started && event->turn_started->prompt && !conversation->prompt)
		send_update(conversation, acp_say("user_message_chunk", event->turn_started->prompt));
	if (event->question && !conversation->following.replaying)
		ask(conversation, event->question);
	if (event->question_closed && json_object_del(conversation->asked, event->question_closed->id) == 0)
		send_update(conversation, acp_answered(event->question_closed));
	if (event->turn_ended) {
		send_update(conversation, acp_ending(event->turn_ended, conversation->session.id));
		end_prompt(conversation, event->turn_ended->ending, event->turn_ended->reason);
	}
}

static struct conversation *find(const struct acp *acp, const char *id)
{
	EACH_LINKED (conversation, acp->conversations)
		if (str_eq(conversation->session.id, id))
			return conversation;
	return NULL;
}

static struct conversation *open_conversation(struct acp *acp, const json_t *params, const char *resume,
                                              struct err *err)
{
	OWNED(buf) struct buf servers = {0};
	struct session_open options = {.can_ask = true};
	struct cli *cli = acp->cli;
	struct session_info session;

	if (acp->count == SESSIONS_MAX) {
		err_set(err, ERR_LIMIT, "%d sessions are open in this editor; restart its agent", SESSIONS_MAX);
		return NULL;
	}
	if (!cli_session_options(cli, &options, err))
		return NULL;
	acp_servers(json_object_get(params, "mcpServers"), &servers);
	options.workspace = json_text_at(params, "cwd");
	options.servers = (struct bytes){servers.at, servers.n};
	options.resume = resume;
	if (!CONN_CALL(cli->client.conn, MSG_OF(session_open, &options), session_info, &session, &cli->arena, err))
		return NULL;

	struct conversation *conversation = find(acp, session.id);

	if (!conversation) {
		conversation = arena_alloc(&cli->arena, sizeof(*conversation));
		*conversation = (struct conversation){acp, .diffs = json_object(), .asked = json_object(),
		                                      .following = {on_event, conversation, .refused = on_refused}};
		LINK(acp->conversations, conversation);
		acp->count++;
	}
	conversation->session = session;
	follow_session(&conversation->following, cli->client.conn, (struct subscribe){session.id, .can_ask = true},
	               resume != NULL);
	while (conversation->following.replaying)
		loop_once(cli->client.loop);
	return conversation;
}

/* An editor has no place for an update until it knows the session's ID. */
static void warn_of_tier(const struct conversation *conversation)
{
	if (!conversation->session.isolated)
		send_update(conversation, acp_say("agent_message_chunk",
		                                  "Warning: this is the host tier. Commands are not isolated.\n\n"));
}

static void fail(const struct acp *acp, json_t *id, const struct err *err)
{
	rpc_fail(&acp->rpc, id,
	         err->code == ERR_INVALID || err->code == ERR_GRANT || err->code == ERR_NOT_FOUND ? RPC_INVALID_PARAMS
	                                                                                          : RPC_INTERNAL_ERROR,
	         err->text, NULL);
}

static void on_initialize(void *arg, json_t *id, UNUSED json_t *params)
{
	const struct acp *acp = arg;

	rpc_reply(&acp->rpc, id,
	          json_pack("{si s{sb s{sb} s{sb}} s[] s{ss ss}}", "protocolVersion", ACP_VERSION, "agentCapabilities",
	                    "loadSession", true, "promptCapabilities", "embeddedContext", true, "mcpCapabilities",
	                    "http", true, "authMethods", "agentInfo", "name", "waldo", "version", WALDO_RELEASE));
}

static void on_new(void *arg, json_t *id, json_t *params)
{
	struct acp *acp = arg;
	struct err err;
	const struct conversation *conversation = open_conversation(acp, params, NULL, &err);

	if (!conversation) {
		fail(acp, id, &err);
		return;
	}
	rpc_reply(&acp->rpc, id, json_pack("{ss}", "sessionId", conversation->session.id));
	warn_of_tier(conversation);
}

/* Those of a detached task, which were put before the editor came. */
static void ask_waiting(const struct conversation *conversation)
{
	struct cli *cli = conversation->acp->cli;
	struct question_listing all;
	struct err closed;

	if (conversation->session.waiting &&
	    CONN_CALL(cli->client.conn, MSG(questions), question_listing, &all, &cli->arena, &closed))
		FOR_EACH (question, all.questions)
			if (str_eq(question->session, conversation->session.id))
				ask(conversation, question);
}

static void on_load(void *arg, json_t *id, json_t *params)
{
	struct acp *acp = arg;
	const char *session = json_text_at(params, "sessionId");
	struct err err = {ERR_INVALID, "sessionId is missing"};
	struct conversation *conversation = str_empty(session) ? NULL : open_conversation(acp, params, session, &err);

	if (!conversation) {
		fail(acp, id, &err);
		return;
	}
	warn_of_tier(conversation);
	rpc_reply(&acp->rpc, id, json_object());
	ask_waiting(conversation);
}

static void on_prompt(void *arg, json_t *id, json_t *params)
{
	struct acp *acp = arg;
	struct conversation *conversation = find(acp, json_text_at(params, "sessionId"));
	OWNED(buf) struct buf text = {0};
	struct err err;

	if (!conversation) {
		fail(acp, id, &(struct err){ERR_NOT_FOUND, "no such session is open; use session/new or session/load"});
	} else if (conversation->prompt) {
		fail(acp, id, &(struct err){ERR_BUSY, "this session is in a turn"});
	} else if (!acp_prompt(json_object_get(params, "prompt"), &text, &err)) {
		fail(acp, id, &err);
	} else {
		conversation->prompt = json_incref(id);
		follow_start_turn(&conversation->following, TURN_PROMPT, text.at);
	}
}

static void on_cancel(void *arg, UNUSED json_t *id, json_t *params)
{
	const struct acp *acp = arg;
	const struct conversation *conversation = find(acp, json_text_at(params, "sessionId"));

	if (conversation)
		follow_cancel_turn(&conversation->following);
}

int cmd_acp(struct cli *cli)
{
	static const struct rpc_method methods[] = {
	        {"initialize", on_initialize},
	        {"session/new", on_new},
	        {"session/load", on_load},
	        {"session/prompt", on_prompt},
	        {"session/cancel", on_cancel, .notification = true},
	        {0},
	};
	struct acp acp = {{methods, on_permission, &acp}, cli};
	struct err err;
	int status = client_connect(&cli->client, &err) ? rpc_serve(&acp.rpc, &cli->client) : cli_fail(&err);

	client_release(&cli->client);
	EACH_LINKED (conversation, acp.conversations) {
		json_decref(conversation->prompt);
		json_decref(conversation->diffs);
		json_decref(conversation->asked);
	}
	return status;
}
