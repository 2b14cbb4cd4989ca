/* waldo mcp: the tools, for another agent. Each request is a turn with no model in it. Nothing here
 * can answer a question, so the other agent cannot either. */
#include "cli/adapters/mcp_shapes.h"
#include "cli/adapters/mcp_workspace.h"
#include "cli/terminal/print.h"
#include "rules/instructions.h"

#define WAITING_MAX 64
#define PROGRESS_MS 1000
#define ROOTS_PATIENCE_MS 10000

struct request {
	json_t *id; /* NULL once it is cancelled, for then it is not answered */
	json_t *params;
	bool lists;
	json_t *images;
	int64_t progress;
};

struct mcp {
	struct rpc rpc;
	struct mcp_workspace workspace;
	struct timer *tick;

	struct request waiting[WAITING_MAX];
	size_t n;
	bool in_turn; /* the first of them is */
	int64_t questions;

	/* Of a client that began with `initialize`. */
	bool has_roots;
	json_t *roots;          /* NULL until it has told them, and when they have changed */
	int64_t roots_request;  /* the ID of the latest */
	int64_t roots_deadline; /* 0 until that is sent */
};

static void drop(struct mcp *mcp, size_t index)
{
	struct request *request = &mcp->waiting[index];

	json_decref(request->id);
	json_decref(request->params);
	json_decref(request->images);
	memmove(request, request + 1, (--mcp->n - index) * sizeof(*request));
	if (!index)
		mcp->in_turn = false;
}

/* A client's time limit starts afresh with each, so it outlasts a long command, or a user who is away. */
static void tell_progress(struct mcp *mcp, size_t index)
{
	struct request *request = &mcp->waiting[index];
	json_t *token = json_object_get(json_object_get(request->params, "_meta"), "progressToken");
	const char *state = mcp->questions ? "waiting for the user's approval: run `waldo approve`"
	                    : index        ? "waiting for an earlier call"
	                                   : "running";

	if (request->id && (json_is_string(token) || json_is_number(token)))
		rpc_send(&mcp->rpc, NULL, "notifications/progress",
		         json_pack("{sO sI ss}", "progressToken", token, "progress", (json_int_t)++request->progress,
		                   "message", state));
}

static void on_tick(void *arg)
{
	struct mcp *mcp = arg;

	for (size_t i = 0; i < mcp->n; i++)
		tell_progress(mcp, i);
	if (mcp->n)
		timer_set(mcp->tick, PROGRESS_MS);
}

/* Answers the first request. */
static void finish(struct mcp *mcp, const char *text, bool failed)
{
	const struct request *request = mcp->waiting;
	bool is_unknown = failed && !request->lists && !mcp_may_be_tool(json_text_at(request->params, "name"));

	if (request->id && failed && (request->lists || is_unknown))
		rpc_fail(&mcp->rpc, request->id, is_unknown ? RPC_INVALID_PARAMS : RPC_INTERNAL_ERROR, text, NULL);
	else if (request->id)
		mcp_reply(&mcp->rpc, request->id, request->params,
		          request->lists ? mcp_listing(request->params, text)
		                         : mcp_result(text, request->images, failed));
	drop(mcp, 0);
}

static void on_refused(void *arg, const struct err *why)
{
	struct mcp *mcp = arg;

	if (mcp->in_turn)
		finish(mcp, why->text, true);
}

static void end_turn(struct mcp *mcp, const struct turn_ended *ended)
{
	OWNED(arena) struct arena arena = {0};
	bool done = ended->ending == ENDING_DONE;
	const char *text = (done || !str_empty(ended->answer) ? ended->answer : ended->reason) ?: "";
	const char *warning = instructions_warning(&ended->changes, &arena);

	finish(mcp, warning ? arena_format(&arena, "%s\n[Tell the user: %s]", text, warning) : text, !done);
}

static void on_event(void *arg, const struct client_event *event)
{
	struct mcp *mcp = arg;

	if (event->question)
		complain("a call is waiting for your approval; run `waldo approve`");
	mcp->questions += (event->question != NULL) - (event->question_closed && mcp->questions);
	if (mcp->in_turn && (event->question || event->question_closed || event->turn_started))
		tell_progress(mcp, 0);
	if (mcp->in_turn && event->tool_image)
		json_array_append_new(mcp->waiting->images, mcp_image(event->tool_image));
	if (mcp->in_turn && event->turn_ended)
		end_turn(mcp, event->turn_ended);
}

/* Whether they are on their way. */
static bool await_roots(struct mcp *mcp)
{
	if (!mcp->has_roots || mcp->roots || mcp->rpc.input_ended)
		return false;
	if (!mcp->roots_deadline) {
		OWNED(json) json_t *id = json_integer(++mcp->roots_request);

		mcp->roots_deadline = clock_ms() + ROOTS_PATIENCE_MS;
		rpc_send(&mcp->rpc, id, "roots/list", json_object());
	}
	return clock_ms() < mcp->roots_deadline;
}

/* A failure names no root. */
static void on_roots(void *arg, json_t *id, json_t *result)
{
	struct mcp *mcp = arg;

	if (mcp->roots_deadline && !mcp->roots && json_integer_value(id) == mcp->roots_request)
		mcp->roots = json_incref(result ?: json_null());
}

static void on_roots_changed(void *arg, UNUSED json_t *id, UNUSED json_t *params)
{
	struct mcp *mcp = arg;

	json_release(&mcp->roots);
	mcp->roots_deadline = 0;
}

static bool find_workspace(struct mcp *mcp, const struct request *request, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct mcp_workspace *workspace = &mcp->workspace;
	bool stateless = mcp_is_stateless(request->params);
	struct strs roots = mcp_root_paths(stateless ? mcp_roots_given(request->params) : mcp->roots, &arena);

	/* A stateless listing comes with no roots, and must not end the jobs of the workspace that is in use. */
	if (workspace->is_fixed || (request->lists && !roots.n && workspace->path))
		return true;

	const char *former = arena_text(&arena, workspace->path);
	bool found =
	        mcp_workspace_choose(workspace, roots, err) || (request->lists && mcp_workspace_vacate(workspace, err));

	if (!str_eq(former, workspace->path))
		mcp->questions = 0;
	return found;
}

static void start_turn(struct mcp *mcp, const struct request *request)
{
	OWNED(buf) struct buf prompt = {0};
	OWNED(json)
	json_t *call = json_pack("{sO* sO*}", "name", json_object_get(request->params, "name"), "arguments",
	                         json_object_get(request->params, "arguments"));

	if (!request->lists)
		json_append(&prompt, call);
	mcp->in_turn = true;
	follow_start_turn(&mcp->workspace.following, request->lists ? TURN_TOOLS : TURN_CALL, prompt.at);
}

static bool work(void *arg)
{
	struct mcp *mcp = arg;
	struct err err;

	while (mcp->n && !mcp->in_turn && !mcp->workspace.cli->client.closed) {
		if (!mcp->workspace.is_fixed && !mcp_is_stateless(mcp->waiting->params) && await_roots(mcp))
			break;
		if (find_workspace(mcp, mcp->waiting, &err))
			start_turn(mcp, mcp->waiting);
		else
			finish(mcp, err.text, true);
	}
	return mcp->n > 0;
}

static void enqueue(struct mcp *mcp, json_t *id, json_t *params, bool lists)
{
	if (mcp->n == WAITING_MAX) {
		rpc_fail(&mcp->rpc, id, RPC_INTERNAL_ERROR, "64 requests are waiting already; send this one later",
		         NULL);
		return;
	}
	mcp->waiting[mcp->n++] = (struct request){json_incref(id), json_incref(params), lists, json_array()};
	if (!timer_pending(mcp->tick))
		timer_set(mcp->tick, PROGRESS_MS);
}

static void on_initialize(void *arg, json_t *id, json_t *params)
{
	struct mcp *mcp = arg;

	if (!mcp_admit(&mcp->rpc, id, params, ERA_HANDSHAKE))
		return;
	mcp->has_roots = json_is_object(json_object_get(json_object_get(params, "capabilities"), "roots"));
	rpc_reply(&mcp->rpc, id, mcp_initialized(params));
}

static void on_discover(void *arg, json_t *id, json_t *params)
{
	const struct mcp *mcp = arg;

	if (mcp_admit(&mcp->rpc, id, params, ERA_STATELESS))
		mcp_reply(&mcp->rpc, id, params, mcp_discovered());
}

static void on_ping(void *arg, json_t *id, json_t *params)
{
	const struct mcp *mcp = arg;

	if (mcp_admit(&mcp->rpc, id, params, ERA_HANDSHAKE))
		rpc_reply(&mcp->rpc, id, json_object());
}

static void on_list(void *arg, json_t *id, json_t *params)
{
	struct mcp *mcp = arg;

	if (!mcp_admit(&mcp->rpc, id, params, ERA_ANY))
		return;
	if (!str_empty(json_text_at(params, "cursor")))
		rpc_fail(&mcp->rpc, id, RPC_INVALID_PARAMS, "waldo gave no such cursor; its list has one page", NULL);
	else
		enqueue(mcp, id, params, true);
}

static void on_call(void *arg, json_t *id, json_t *params)
{
	struct mcp *mcp = arg;
	const json_t *arguments = json_object_get(params, "arguments");
	bool has_roots = json_is_object(json_object_get(mcp_capabilities(params), "roots"));

	if (!mcp_admit(&mcp->rpc, id, params, ERA_ANY))
		return;
	if (!json_text_at(params, "name") || (arguments && !json_is_object(arguments) && !json_is_null(arguments)))
		rpc_fail(&mcp->rpc, id, RPC_INVALID_PARAMS, "a call has the tool's name, and an object of arguments",
		         NULL);
	else if (!mcp->workspace.is_fixed && has_roots && !mcp_roots_given(params))
		mcp_reply(&mcp->rpc, id, params, mcp_roots_wanted());
	else
		enqueue(mcp, id, params, false);
}

static void on_cancelled(void *arg, UNUSED json_t *id, json_t *params)
{
	struct mcp *mcp = arg;

	for (size_t i = 0; i < mcp->n; i++) {
		if (!json_equal(mcp->waiting[i].id, json_object_get(params, "requestId")))
			continue;
		if (i || !mcp->in_turn) {
			drop(mcp, i);
		} else {
			json_decref(mcp->waiting->id);
			mcp->waiting->id = NULL;
			follow_cancel_turn(&mcp->workspace.following);
		}
		return;
	}
}

static int serve(struct mcp *mcp, struct client *client)
{
	mcp->tick = timer_new(client->loop, on_tick, mcp);

	int status = rpc_serve(&mcp->rpc, client);

	while (mcp->n)
		finish(mcp,
		       mcp->in_turn ? "waldo was stopped during this call, which may have run"
		                    : "Nothing was run: waldo was stopped.",
		       true);
	timer_free(mcp->tick);
	json_decref(mcp->roots);
	return status;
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
	        {"notifications/roots/list_changed", on_roots_changed, .notification = true},
	        {0},
	};
	struct mcp mcp = {{methods, on_roots, &mcp, .work = work, .omits_null_id = true},
	                  {cli, {on_event, &mcp, .refused = on_refused}}};
	struct err err;
	int status = mcp_workspace_start(&mcp.workspace, &err) ? serve(&mcp, &cli->client)
	                                                       : cli_misuse_if(cli, ERR_GRANT, &err);

	client_release(&cli->client);
	arena_release(&mcp.workspace.arena);
	return status;
}
