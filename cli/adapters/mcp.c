/* waldo mcp: the tools, for another agent. Each request is a turn with no model in it. Nothing here
 * can answer a question, so the other agent cannot either. */
#include "cli/adapters/rpc.h"
#include "cli/terminal/print.h"
#include "cli/terminal/report.h"
#include "rules/instructions.h"

#define MODERN_VERSION "2026-07-28"
#define VERSION_KEY "io.modelcontextprotocol/protocolVersion"
#define UNSUPPORTED_VERSION (-32022)
#define WAITING_MAX 64

extern const char cli_adapters_data_mcp_instructions_txt[];

struct mcp {
	struct rpc rpc;
	struct client *client;
	struct following following;
	json_t *waiting; /* {id, modern, call}; the first is in its turn, and has no `call` if it lists */
};

static struct strs handshake_versions(void)
{
	static const char *versions[] = {"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};

	return (struct strs){versions, countof(versions)};
}

static const char *version_of(const json_t *params)
{
	return json_text_at(json_object_get(params, "_meta"), VERSION_KEY);
}

static json_t *server_info(void)
{
	return json_pack("{ss ss}", "name", "waldo", "version", WALDO_RELEASE);
}

static void reply(const struct mcp *mcp, json_t *id, bool modern, bool cacheable, json_t *result)
{
	if (modern)
		json_object_update_new(result, json_pack("{ss s{so}}", "resultType", "complete", "_meta",
		                                         "io.modelcontextprotocol/serverInfo", server_info()));
	if (modern && cacheable)
		json_object_update_new(result, json_pack("{si ss}", "ttlMs", 0, "cacheScope", "private"));
	rpc_reply(&mcp->rpc, id, result);
}

static void on_initialize(void *arg, json_t *id, json_t *params)
{
	const char *asked = json_text_at(params, "protocolVersion");

	reply(arg, id, false, false,
	      json_pack("{ss s{s{}} so ss}", "protocolVersion",
	                strs_has(handshake_versions(), asked) ? asked : handshake_versions().at[0], "capabilities",
	                "tools", "serverInfo", server_info(), "instructions", cli_adapters_data_mcp_instructions_txt));
}

static void on_discover(void *arg, json_t *id, UNUSED json_t *params)
{
	reply(arg, id, true, true,
	      json_pack("{s[s] s{s{}} ss}", "supportedVersions", MODERN_VERSION, "capabilities", "tools",
	                "instructions", cli_adapters_data_mcp_instructions_txt));
}

static void on_ping(void *arg, json_t *id, UNUSED json_t *params)
{
	reply(arg, id, false, false, json_object());
}

/* `plan` shows a model's steps in waldo's own terminal, and is no use to another agent. */
static json_t *tool_listing(const char *definitions)
{
	OWNED(json) json_t *tools = json_parse(bytes_of(definitions), IGNORED);
	json_t *listed = json_array();

	EACH_ITEM (tool, tools)
		if (!str_eq(json_text_at(tool, "name"), "plan"))
			json_array_append_new(listed, json_pack("{sO sO* sO}", "name", json_object_get(tool, "name"),
			                                        "description", json_object_get(tool, "description"),
			                                        "inputSchema", json_object_get(tool, "parameters")));
	return json_pack("{so}", "tools", listed);
}

static void start_next(struct mcp *mcp)
{
	const json_t *request = json_array_get(mcp->waiting, 0), *call = json_object_get(request, "call");
	OWNED(buf) struct buf prompt = {0};

	if (!request || mcp->client->closed)
		return;
	if (call)
		json_append(&prompt, call);
	follow_start_turn(&mcp->following, call ? TURN_CALL : TURN_TOOLS, prompt.at);
}

static void finish(struct mcp *mcp, const struct turn_ended *ended)
{
	OWNED(json) json_t *request = json_incref(json_array_get(mcp->waiting, 0));
	json_t *id = json_object_get(request, "id");
	bool modern = json_is_true(json_object_get(request, "modern")), done = ended->ending == ENDING_DONE;
	const char *text = done || !str_empty(ended->answer) ? ended->answer : ended->reason;
	OWNED(arena) struct arena arena = {0};
	const char *warning = instructions_warning(&ended->changes, &arena);

	if (warning)
		text = arena_format(&arena, "%s\n[Tell the user: %s]", text ?: "", warning);
	json_array_remove(mcp->waiting, 0);
	if (id && json_object_get(request, "call"))
		reply(mcp, id, modern, false,
		      json_pack("{s[{ss so}] sb}", "content", "type", "text", "text", json_of_text(text), "isError",
		                !done));
	else if (id && done)
		reply(mcp, id, modern, true, tool_listing(text));
	else if (id)
		rpc_fail(&mcp->rpc, id, RPC_INTERNAL_ERROR, text, NULL);
	start_next(mcp);
}

static void on_refused(void *mcp, const struct err *why)
{
	finish(mcp, &(struct turn_ended){.ending = ENDING_FAILED, .reason = why->text});
}

static void on_event(void *mcp, const struct client_event *event)
{
	if (event->question)
		complain("a call is waiting for your approval; run `waldo approve`");
	if (event->turn_ended)
		finish(mcp, event->turn_ended);
}

/* Takes over `call`. */
static void enqueue(struct mcp *mcp, json_t *id, const json_t *params, json_t *call)
{
	const char *version = version_of(params);
	OWNED(json) json_t *request = json_pack("{sO sb so*}", "id", id, "modern", version != NULL, "call", call);

	if (version && !str_eq(version, MODERN_VERSION)) {
		rpc_fail(&mcp->rpc, id, UNSUPPORTED_VERSION, "unsupported protocol version",
		         json_pack("{s[s] ss}", "supported", MODERN_VERSION, "requested", version));
	} else if (json_array_size(mcp->waiting) >= WAITING_MAX) {
		rpc_fail(&mcp->rpc, id, RPC_INTERNAL_ERROR, "64 requests are waiting already; send this one later",
		         NULL);
	} else {
		json_array_append(mcp->waiting, request);
		if (json_array_size(mcp->waiting) == 1)
			start_next(mcp);
	}
}

static void on_list(void *mcp, json_t *id, json_t *params)
{
	enqueue(mcp, id, params, NULL);
}

static void on_call(void *arg, json_t *id, json_t *params)
{
	struct mcp *mcp = arg;

	if (!json_text_at(params, "name"))
		rpc_fail(&mcp->rpc, id, RPC_INVALID_PARAMS, "a call needs the tool's name", NULL);
	else
		enqueue(mcp, id, params,
		        json_pack("{sO sO*}", "name", json_object_get(params, "name"), "arguments",
		                  json_object_get(params, "arguments")));
}

/* A cancelled request is not answered. */
static void on_cancelled(void *arg, UNUSED json_t *id, json_t *params)
{
	struct mcp *mcp = arg;

	EACH_ITEM (request, mcp->waiting) {
		if (!json_equal(json_object_get(request, "id"), json_object_get(params, "requestId")))
			continue;
		if (request_index) {
			json_array_remove(mcp->waiting, request_index);
		} else {
			json_object_del(request, "id");
			follow_cancel_turn(&mcp->following);
		}
		return;
	}
}

static bool is_busy(void *arg)
{
	return json_array_size(((struct mcp *)arg)->waiting) > 0;
}

int cmd_mcp(struct cli *cli)
{
	static const struct rpc_method methods[] = {
	        {"initialize", on_initialize},
	        {"server/discover", on_discover},
	        {"ping", on_ping},
	        {"tools/list", on_list},
	        {"tools/call", on_call},
	        {"notifications/cancelled", on_cancelled, .notification = true},
	        {0},
	};
	struct mcp mcp = {
	        {methods, .arg = &mcp, .is_busy = is_busy}, &cli->client, {on_event, &mcp, .refused = on_refused}};
	struct session_info session;
	struct err err;

	if (!cli_open_session(cli, &(struct session_open){.can_ask = true}, &session, &err))
		return cli_misuse_if(cli, ERR_GRANT, &err);
	print(OS_STDERR, "%s\n", report_banner(&session, &cli->arena));
	mcp.waiting = json_array();
	follow_session(&mcp.following, cli->client.conn, (struct subscribe){session.id}, false);

	int status = rpc_serve(&mcp.rpc, &cli->client);

	json_release(&mcp.waiting);
	client_release(&cli->client);
	return status;
}
