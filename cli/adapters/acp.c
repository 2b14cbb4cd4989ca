/* waldo acp: an editor as the front end. */
#include "cli/adapters/acp_updates.h"
#include "cli/adapters/rpc.h"

#define ACP_VERSION 1
#define SESSIONS_MAX 256

struct acp {
	struct rpc rpc;
	struct cli *cli;
	struct client client;
	struct conversation *conversations;
	size_t count;
};

struct conversation {
	struct acp *acp;
	struct session_info session;
	json_t *prompt; /* the ID of the request that the open turn answers */
	json_t *diffs;  /* the calls that show a diff, which their result must not replace */
	bool replaying;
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
		conn_request(acp->client.conn, MSG_OF(answer, &answer), (struct expect){0});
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

static void on_event(void *arg, struct frame *frame)
{
	OWNED(arena) struct arena arena = {0};
	struct conversation *conversation = arg;
	struct message event = frame->message;
	json_t *update = acp_update(event);
	struct turn_started started;
	struct turn_ended ended;
	struct question question;
	struct err err;

	keep_diffs(conversation, update);
	send_update(conversation, update);
	if (MSG_IS(event, turn_started) && !conversation->prompt &&
	    MSG_READ(event, turn_started, &started, &arena, &err) && started.prompt)
		send_update(conversation, acp_say("user_message_chunk", started.prompt));
	if (MSG_IS(event, question) && !conversation->replaying && MSG_READ(event, question, &question, &arena, &err))
		ask(conversation, &question);
	if (MSG_IS(event, turn_ended) && MSG_READ(event, turn_ended, &ended, &arena, &err)) {
		send_update(conversation, acp_ending(&ended, conversation->session.id));
		end_prompt(conversation, ended.ending, ended.reason);
	}
	conversation->session.last_seq = frame->seq;
}

static void on_replayed(void *arg, UNUSED struct frame *response, UNUSED const struct err *err)
{
	((struct conversation *)arg)->replaying = false;
}

static struct conversation *find(const struct acp *acp, const char *id)
{
	EACH_LINKED (conversation, acp->conversations)
		if (str_eq(conversation->session.id, id))
			return conversation;
	return NULL;
}

static void replay(struct conversation *conversation)
{
	struct client *client = &conversation->acp->client;

	conversation->replaying = true;
	conn_request(client->conn, MSG(subscribe, conversation->session.id, .history_only = true),
	             (struct expect){on_replayed, on_event, conversation});
	while (conversation->replaying)
		loop_once(client->loop);
}

static struct conversation *open_conversation(struct acp *acp, const json_t *params, const char *resume,
                                              struct err *err)
{
	OWNED(buf) struct buf servers = {0};
	struct session_open request;
	struct session_info session;

	if (acp->count == SESSIONS_MAX) {
		err_set(err, ERR_LIMIT, "%d sessions are open in this editor; restart its agent", SESSIONS_MAX);
		return NULL;
	}
	if (!session_request(acp->cli, &request, err))
		return NULL;
	acp_servers(json_object_get(params, "mcpServers"), &servers);
	request.workspace = json_text_at(params, "cwd");
	request.servers = (struct bytes){servers.at, servers.n};
	request.resume = resume;
	request.can_ask = true;
	if (!session_start(&acp->client, &request, &session, &acp->cli->arena, err))
		return NULL;

	struct conversation *conversation = find(acp, session.id);
	bool known = conversation;

	if (!known) {
		conversation = arena_alloc(&acp->cli->arena, sizeof(*conversation));
		*conversation = (struct conversation){acp, session, .diffs = json_object()};
		LINK(acp->conversations, conversation);
		acp->count++;
	}
	if (resume)
		replay(conversation);
	if (!known)
		conn_request(acp->client.conn,
		             MSG(subscribe, session.id, conversation->session.last_seq, .can_ask = true),
		             (struct expect){.event = on_event, .arg = conversation});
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
	         err->code == ERR_INVALID || err->code == ERR_NOT_FOUND ? RPC_INVALID_PARAMS : RPC_INTERNAL_ERROR,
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
static void on_waiting_questions(void *arg, struct frame *response, UNUSED const struct err *failure)
{
	OWNED(arena) struct arena arena = {0};
	const struct conversation *conversation = arg;
	struct question_listing all;
	struct err err;

	if (response && MSG_READ(response->message, question_listing, &all, &arena, &err))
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
	if (conversation->session.waiting)
		conn_request(acp->client.conn, MSG(questions),
		             (struct expect){.done = on_waiting_questions, .arg = conversation});
}

static void on_turn_begun(void *conversation, UNUSED struct frame *response, const struct err *err)
{
	if (err)
		end_prompt(conversation, ENDING_FAILED, err->text);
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
		conn_request(acp->client.conn, MSG(turn, conversation->session.id, TURN_PROMPT, text.at),
		             (struct expect){.done = on_turn_begun, .arg = conversation});
	}
}

static void on_cancel(void *arg, UNUSED json_t *id, json_t *params)
{
	const struct acp *acp = arg;
	const struct conversation *conversation = find(acp, json_text_at(params, "sessionId"));

	if (conversation)
		conn_request(acp->client.conn, MSG(turn_cancel, conversation->session.id), (struct expect){0});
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
	int status = client_connect(&acp.client, &cli->paths, &err) ? rpc_serve(&acp.rpc, &acp.client) : cli_fail(&err);

	client_release(&acp.client);
	EACH_LINKED (conversation, acp.conversations) {
		json_decref(conversation->prompt);
		json_decref(conversation->diffs);
	}
	return status;
}
