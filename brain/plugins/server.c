/* One plug-in: a job of hands that speaks MCP. */
#include "brain/plugins/server.h"

#include <inttypes.h>

#include "common/text.h"
#include "common/tool_name.h"

#define BRIEF_WAIT_MS 1000
#define MAX_PAGES 64
#define MAX_PROMPTS 256
#define MAX_LISTED_NAMES 4096
#define MAX_LISTED_BYTES (16 * MIB)
#define LAST_WORDS_BYTES 400

struct server *server_new(const char *name)
{
	struct server *server = xalloc(sizeof(*server));

	*server = (struct server){xstrdup(name), .tools = json_array(), .own_names = json_object(),
	                          .listed = json_object(), .prompts = json_array()};
	return server;
}

void server_free(struct server *server)
{
	mcp_release(&server->mcp);
	buf_release(&server->last_words);
	buf_release(&server->denial);
	json_decref(server->listed);
	json_decref(server->tools);
	json_decref(server->own_names);
	json_decref(server->prompts);
	arena_release(&server->arena);
	free(server->problem);
	free(server->name);
	free(server);
}

/* The job may have served an earlier brain, whose late answers must not pass for ours: so IDs follow the clock. */
void server_attach(struct server *server, int64_t job)
{
	if (job == server->job)
		return;
	mcp_release(&server->mcp);
	buf_release(&server->last_words);
	buf_release(&server->denial);
	server->mcp = (struct mcp){.id = clock_unix_ms() % 1000000000};
	server->job = job;
	server->state = job ? SERVER_NEW : SERVER_DOWN;
}

static struct strs copy_of(struct strs names, struct strs had, bool *changed, struct arena *arena)
{
	struct strs copy = {0};

	*changed |= names.n != had.n;
	FOR_EACH (name, names) {
		*changed |= !strs_has(had, *name);
		strs_add(arena, &copy, arena_text(arena, *name));
	}
	return copy;
}

void server_configure(struct server *server, const struct plugin_info *info)
{
	struct tool_filter *filter = &server->filter;
	struct arena arena = {0};

	server->http = info->http;
	filter->only = copy_of(info->tools.only, filter->only, &server->mcp.tools_changed, &arena);
	filter->denied = copy_of(info->tools.denied, filter->denied, &server->mcp.tools_changed, &arena);
	arena_release(&server->arena);
	server->arena = arena;
}

static bool is_wanted(struct server *server, const json_t *tool)
{
	const char *name = member_bytes(tool, "name").at;

	if (json_object_size(server->listed) < MAX_LISTED_NAMES && strlen(name) <= TOOL_NAME_MAX_OWN)
		json_object_set_new(server->listed, name, json_true());
	return tools_allow(server->filter.only, server->filter.denied, name);
}

/* A name that is like none of the tools that are on is left alone: servers drop tools, and lists keep them. */
static void warn_of_misspelling(const struct server *server)
{
	OWNED(arena) struct arena arena = {0};
	struct strs on = {0};

	EACH_MEMBER (name, own, server->own_names)
		if (json_is_string(own))
			strs_add(&arena, &on, json_string_value(own));
	FOR_EACH (denied, server->filter.denied) {
		bool matches = false;

		EACH_MEMBER (name, value, server->listed)
			matches |= !tools_allow((struct strs){0}, STRS(*denied), name);
		if (!matches && text_closest(*denied, on))
			scope_notice(
			        server->scope, "warning",
			        "The plug-in %s has no tool \"%s\" to switch off, and \"%s\" is on; did you mean that?",
			        server->name, *denied, text_closest(*denied, on));
	}
}

static void kill_server(struct server *server)
{
	conn_request(server->scope->hands,
	             MSG(job, .token = server->scope->think.token, .id = server->job, .kill = true),
	             (struct expect){0});
	server_attach(server, 0);
}

static void on_output(void *arg, struct frame *response, const struct err *err);

/* Sends what is queued, and waits for a line. */
static void exchange(struct server *server)
{
	int64_t left = server->deadline - clock_ms();

	server->request = conn_request(server->scope->hands,
	                               MSG(job, .token = server->scope->think.token, .call = server->call,
	                                   .id = server->job, .input = buf_bytes(&server->mcp.outbox),
	                                   .label = server->label, .wait_ms = left > 0 ? left : 1, .until = "\n"),
	                               (struct expect){.done = on_output, .arg = server});
	buf_release(&server->mcp.outbox);
}

static void keep_last_words(struct server *server, struct bytes more)
{
	struct buf *words = &server->last_words;

	text_repair(words, more);
	if (words->n > LAST_WORDS_BYTES)
		buf_drop(words, text_cut(buf_bytes(words), words->n - LAST_WORDS_BYTES));
}

/* That is the likely cause, so it comes first. */
static bool blame_denial(const struct server *server, struct err *why)
{
	return server->denial.n &&
	       err_context(why, "the sandbox denied it %s, which its `needs` or a conversation's question can allow",
	                   server->denial.at);
}

static bool report_death(struct server *server, const struct result *result, struct err *why)
{
	OWNED(buf) struct buf words = {0};

	while (server->last_words.n && strchr("\r\n", server->last_words.at[server->last_words.n - 1]))
		buf_truncate(&server->last_words, server->last_words.n - 1);
	text_visible(&words, buf_bytes(&server->last_words));
	err_set(why, ERR_CLOSED, "it ended with %s %" PRId64 "%s%s", result->signal ? "signal" : "exit code",
	        result->signal ?: result->exit_code, words.n ? ", saying: " : "", buf_text(&words));
	blame_denial(server, why);
	server_attach(server, 0);
	return false;
}

/* False if the request has failed; otherwise `answer` is set, or is still to come. */
static bool take_output(struct server *server, struct frame *response, json_t **answer, struct err *why)
{
	OWNED(arena) struct arena arena = {0};
	struct result result;

	if (!MSG_READ(response->message, result, &result, &arena, why))
		return false;
	keep_last_words(server, result.err.text);
	server->deadline += result.held_ms;
	scope_tell_denials(server->scope, arena_format(&arena, "the plug-in %s", server->name), result.denials);
	if (result.denials.n && !server->denial.n)
		buf_printf(&server->denial, "%s %s", cap_kind_name(result.denials.at->kind),
		           result.denials.at->target ?: "");
	if (server->news)
		server->news(server->arg, &result);
	if (!mcp_receive(&server->mcp, result.out.text, answer, why)) {
		kill_server(server);
		return false;
	}
	if (*answer) {
		buf_release(&server->denial);
		return true;
	}
	if (!result.running)
		return report_death(server, &result, why);
	return clock_ms() < server->deadline ||
	       err_set(why, ERR_TIMEOUT, "it did not answer within %" PRId64 " s", server->allowed_ms / 1000) ||
	       blame_denial(server, why);
}

static void take_answer(struct server *server, const json_t *answer)
{
	struct err why = {0};
	const json_t *result = mcp_result(answer, &why);

	if (why.code == ERR_DENIED && server->call)
		scope_notice(server->scope, "warning", "The plug-in %s failed: %s", server->name, why.text);
	server->offers_stateless = mcp_offers_stateless(answer);
	server->step(server, result, &why);
}

static void on_output(void *arg, struct frame *response, const struct err *err)
{
	struct server *server = arg;
	OWNED(json) json_t *answer = NULL;
	struct err why = response ? (struct err){0} : *err;

	server->request = 0;
	if (why.code == ERR_NOT_FOUND)
		server_attach(server, 0);
	if (!response || !take_output(server, response, &answer, &why))
		server->step(server, NULL, &why);
	else if (answer)
		take_answer(server, answer);
	else
		exchange(server);
}

static void begin(struct server *server, struct scope *scope, int64_t allowed_ms, server_fn *done, void *arg)
{
	server->scope = scope;
	server->done = done;
	server->arg = arg;
	server->call = NULL;
	server->news = NULL;
	server->allowed_ms = allowed_ms;
	server->deadline = clock_ms() + allowed_ms;
}

static void await(struct server *server, const char *label, server_step *step)
{
	server->label = label;
	server->step = step;
	exchange(server);
}

/* One that is merely slow is left running, for a later turn. */
static void fail_to_connect(struct server *server, const struct err *err)
{
	server->slow |= err->code == ERR_TIMEOUT;
	if (server->job && err->code != ERR_TIMEOUT)
		kill_server(server);
	server->done(server->arg, NULL, err);
}

static bool add_tool(struct server *server, const json_t *tool, struct err *err)
{
	if (!is_wanted(server, tool))
		return true;

	OWNED(json) json_t *definition = mcp_definition(server->name, tool, err);
	const char *name = json_text_at(definition, "name");

	if (!definition)
		return false;
	if (json_object_get(server->own_names, name))
		return err_set(err, ERR_CONFLICT, "%s is listed twice", name);
	if (json_array_size(server->tools) >= MCP_MAX_TOOLS)
		return err_set(err, ERR_LIMIT, "a plug-in may have %d", MCP_MAX_TOOLS);
	if ((server->listed_bytes += json_dumpb(definition, NULL, 0, JSON_COMPACT)) > MAX_LISTED_BYTES)
		return err_set(err, ERR_LIMIT, "a plug-in's tools may take %" PRId64 " MiB", MAX_LISTED_BYTES / MIB);
	json_object_set(server->own_names, name, json_object_get(tool, "name"));
	json_array_append(server->tools, definition);
	return true;
}

static void add_tools(struct server *server, const json_t *tools)
{
	struct err first, later;
	size_t refused = 0;

	for (size_t i = 0; i < json_array_size(tools); i++)
		refused += !add_tool(server, json_array_get(tools, i), refused ? &later : &first);
	if (refused)
		scope_notice(server->scope, "warning", "The plug-in %s has %zu tool%s that waldo left out: %s",
		             server->name, refused, refused == 1 ? "" : "s", first.text);
}

static bool ask_next_page(struct server *server, const json_t *result, const char *method, server_step *step)
{
	json_t *cursor = json_object_get(result, "nextCursor");

	if (!json_string_length(cursor) || ++server->pages >= MAX_PAGES)
		return false;
	mcp_request(&server->mcp, method, json_pack("{sO}", "cursor", cursor));
	await(server, method, step);
	return true;
}

static void ask_first_page(struct server *server, const char *method, server_step *step)
{
	server->pages = 0;
	mcp_request(&server->mcp, method, NULL);
	await(server, method, step);
}

/* A tool of the server's own that has the name keeps it. */
static void add_resources(struct server *server)
{
	OWNED(json) json_t *tool = mcp_resources_tool();
	size_t place = json_array_size(server->tools);

	add_tool(server, tool, IGNORED);
	if (json_array_size(server->tools) > place)
		json_object_set_new(server->own_names, json_text_at(json_array_get(server->tools, place), "name"),
		                    json_null());
}

static void finish_connecting(struct server *server)
{
	warn_of_misspelling(server);
	if (server->mcp.has_resources)
		add_resources(server);
	server->slow = false;
	server->done(server->arg, server->tools, NULL);
}

/* Its tools are of use even if it will not list its prompts. */
static void on_prompts_listed(struct server *server, const json_t *result, const struct err *err)
{
	EACH_ITEM (prompt, json_object_get(result, "prompts"))
		if (prompt_name_valid(member_bytes(prompt, "name")) && is_wanted(server, prompt) &&
		    json_array_size(server->prompts) < MAX_PROMPTS)
			json_array_append(server->prompts, prompt);
	if (!result && (!server->job || err->code == ERR_DENIED))
		fail_to_connect(server, err);
	else if (!ask_next_page(server, result, "prompts/list", on_prompts_listed))
		finish_connecting(server);
}

/* One that has only prompts or resources need not know of tools. */
static void on_listed(struct server *server, const json_t *result, const struct err *err)
{
	if (!result && !(err->code == ERR_FAILED && (server->mcp.has_prompts || server->mcp.has_resources))) {
		server->mcp.tools_changed = true;
		fail_to_connect(server, err);
		return;
	}
	if (!server->pages) {
		json_array_clear(server->tools);
		json_object_clear(server->own_names);
		json_object_clear(server->listed);
		json_array_clear(server->prompts);
		server->mcp.tools_changed = false;
		server->listed_bytes = 0;
	}
	add_tools(server, json_object_get(result, "tools"));
	if (ask_next_page(server, result, "tools/list", on_listed))
		return;
	if (server->mcp.has_prompts)
		ask_first_page(server, "prompts/list", on_prompts_listed);
	else
		finish_connecting(server);
}

static void on_agreed(struct server *server)
{
	server->state = SERVER_READY;
	ask_first_page(server, "tools/list", on_listed);
}

/* On stdio, servers of the older revisions may ignore, or die of, anything before `initialize`. So that goes
 * first, and only a server that refuses it is asked whether it is stateless. */
static void on_greeted(struct server *server, const json_t *result, const struct err *err)
{
	struct err disagreement;

	if (!result && err->code == ERR_FAILED && !server->mcp.stateless && !server->http) {
		server->refusal = *err;
		mcp_discover(&server->mcp);
		await(server, "server/discover", on_greeted);
	} else if (!result) {
		fail_to_connect(server, server->mcp.stateless && err->code == ERR_FAILED ? &server->refusal : err);
	} else if (!mcp_agree(&server->mcp, result, &disagreement)) {
		fail_to_connect(server, &disagreement);
	} else {
		on_agreed(server);
	}
}

/* Over HTTP every request is answered, so the stateless revision is tried first. */
static void on_discovered(struct server *server, const json_t *result, const struct err *err)
{
	if (result && mcp_agree(&server->mcp, result, IGNORED)) {
		on_agreed(server);
	} else if (!result && err->code != ERR_FAILED && err->code != ERR_INVALID) {
		fail_to_connect(server, err);
	} else if (server->offers_stateless && !server->pages++) {
		mcp_discover(&server->mcp);
		await(server, "server/discover", on_discovered);
	} else {
		mcp_initialize(&server->mcp);
		await(server, "initialize", on_greeted);
	}
}

void server_connect(struct server *server, struct scope *scope, server_fn *done, void *arg)
{
	begin(server, scope, server->slow ? BRIEF_WAIT_MS : limit_ms(scope->settings.plugin_start_seconds), done, arg);
	if (server->state == SERVER_READY) {
		ask_first_page(server, "tools/list", on_listed);
		return;
	}
	if (server->state == SERVER_NEW)
		(server->http ? mcp_discover : mcp_initialize)(&server->mcp);
	server->state = SERVER_GREETED;
	server->pages = 0;
	if (server->http && server->mcp.stateless)
		await(server, "server/discover", on_discovered);
	else
		await(server, "initialize", on_greeted);
}

static void on_called(struct server *server, const json_t *result, const struct err *err)
{
	if (!result && err->code == ERR_TIMEOUT)
		kill_server(server);
	server->done(server->arg, result, err);
}

void server_ask(struct server *server, struct scope *scope, const struct server_request *request, server_fn *done,
                void *arg)
{
	begin(server, scope, limit_ms(scope->settings.plugin_seconds), done, arg);
	server->call = request->call;
	server->news = request->news;
	mcp_request(&server->mcp, request->method, request->params);
	await(server, request->label ?: request->method, on_called);
}

/* An answer may be on its way to the forgotten request, so an unfinished start begins again. */
void server_abandon(struct server *server)
{
	if (!server->request)
		return;
	conn_forget(server->scope->hands, server->request);
	server->request = 0;
	if (server->step == on_called)
		mcp_cancel(&server->mcp);
	else
		server->state = SERVER_NEW;
}
