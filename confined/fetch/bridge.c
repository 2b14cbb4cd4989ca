/* MCP's stdio transport over streamable HTTP. Messages pass as they came, and are parsed only to be steered. */
#include "confined/fetch/bridge.h"

#include "common/os/log.h"
#include "common/os/multi.h"
#include "common/os/stream.h"
#include "common/sse.h"
#include "confined/fetch/mcp_headers.h"
#include "confined/fetch/web.h"
#include "rules/host.h"

#define EXCHANGES_MAX 256 /* beyond which stdin waits */
#define NOTICE_MS 10000L  /* for a message that has no response */
#define FAREWELL_MS 2000
#define RESUME_MS 500
#define RETRIES_MAX 5 /* redirects, new sessions, and resumptions that bring nothing */
#define TRANSPORT_ERROR (-32000)
#define INITIALIZED "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}"

struct bridge {
	struct loop *loop;
	struct multi *multi;
	struct stream *input;
	struct sse lines;
	struct timer *farewell;
	struct arena arena;
	struct strs env, headers;
	json_t *schemas;
	char *url;
	bool ending;

	/* Of a handshake, in revisions that have one. */
	char *initialize, *session, *revision;

	struct exchange *exchanges; /* in the order of stdin */
};

/* One message from the client, and all that the server sends in reply. */
struct exchange {
	struct bridge *bridge;
	char *text;
	json_t *message;
	const char *method;
	const json_t *id; /* of a request */
	bool replayed;    /* the bridge's own, so the client sees no response */

	CURL *easy; /* while it is under way */
	struct curl_slist *headers;
	char *session; /* that it was sent in */
	struct sse events;
	struct buf body;
	char *last_event;
	struct timer *resume;
	int retries;
	bool answered;
	struct err problem;
	char error[CURL_ERROR_SIZE];
	struct exchange *next;
};

static void replace(char **slot, const char *text)
{
	char *copy = text ? xstrdup(text) : NULL;

	free(*slot);
	*slot = copy;
}

/* In valid JSON, a line break can only be white space. */
static void emit(struct bridge *bridge, struct bytes json)
{
	OWNED(buf) struct buf line = {0};

	buf_add(&line, json.at, json.n);
	for (size_t i = 0; i < line.n; i++)
		if (line.at[i] == '\n' || line.at[i] == '\r')
			line.at[i] = ' ';
	buf_puts(&line, "\n");
	if (!handle_write(os_stdio(OS_STDOUT), buf_bytes(&line), IGNORED))
		loop_stop(bridge->loop);
}

/* Takes `error`. */
static void emit_error(struct bridge *bridge, const json_t *id, json_t *error)
{
	OWNED(json) json_t *response = json_pack("{ss sO? so}", "jsonrpc", "2.0", "id", id, "error", error);
	OWNED(buf) struct buf text = {0};

	json_append(&text, response);
	emit(bridge, buf_bytes(&text));
}

static json_t *error_of(const char *text)
{
	return json_pack("{si so}", "code", TRANSPORT_ERROR, "message", json_of_text(text));
}

static void exchange_stop(struct exchange *exchange)
{
	if (exchange->easy)
		curl_multi_remove_handle(multi_handle(exchange->bridge->multi), exchange->easy);
	web_release(&exchange->easy);
	curl_slist_free_all(exchange->headers);
	exchange->headers = NULL;
	sse_release(&exchange->events);
	buf_release(&exchange->body);
}

static void exchange_free(struct exchange *exchange)
{
	UNLINK(exchange->bridge->exchanges, exchange);
	exchange_stop(exchange);
	timer_free(exchange->resume);
	json_decref(exchange->message);
	free(exchange->text);
	free(exchange->session);
	free(exchange->last_event);
	free(exchange);
}

static void learn(struct exchange *exchange, const json_t *result)
{
	struct bridge *bridge = exchange->bridge;
	struct curl_header *session;

	if (str_eq(exchange->method, "tools/list"))
		mcp_learn_tools(bridge->schemas, result);
	if (!str_eq(exchange->method, "initialize") || !result)
		return;
	replace(&bridge->initialize, exchange->text);
	replace(&bridge->revision, json_text_at(result, "protocolVersion"));
	if (curl_easy_header(exchange->easy, "Mcp-Session-Id", 0, CURLH_HEADER, -1, &session) == CURLHE_OK)
		replace(&bridge->session, session->value);
}

static bool deliver(struct exchange *exchange, struct bytes text, struct err *err)
{
	OWNED(json) json_t *message = json_parse(text, err);

	if (!json_is_object(message))
		return err_set(err, ERR_INVALID, "the server sent something that is not JSON-RPC");

	bool response = !json_object_get(message, "method");
	if (response && !json_equal(json_object_get(message, "id"), exchange->id))
		return true;
	if (response) {
		exchange->answered = true;
		learn(exchange, json_object_get(message, "result"));
	}
	if (!response || !exchange->replayed)
		emit(exchange->bridge, text);
	return true;
}

static bool on_event(void *arg, const struct sse_event *event, struct err *err)
{
	struct exchange *exchange = arg;

	if (*event->id && !str_eq(event->id, exchange->last_event)) {
		replace(&exchange->last_event, event->id);
		exchange->retries = 0;
	}
	if (exchange->answered || event->data.n == 0 || (*event->name && !str_eq(event->name, "message")))
		return true;
	return deliver(exchange, event->data, err);
}

static bool succeeded(CURL *easy)
{
	return web_status(easy) / 100 == 2;
}

static bool is_streaming(CURL *easy)
{
	return succeeded(easy) && str_eq(web_content_type(easy).type, "text/event-stream");
}

static size_t on_body(char *data, UNUSED size_t size, size_t n, void *arg)
{
	struct exchange *exchange = arg;

	if (is_streaming(exchange->easy)) {
		if (!sse_feed(&exchange->events, (struct bytes){data, n}, &exchange->problem))
			return 0;

		/* A server may keep the stream open; if it closes it soon, the connection is used again. */
		if (exchange->answered && !timer_pending(exchange->resume))
			timer_set(exchange->resume, RESUME_MS);
		return n;
	}
	buf_add(&exchange->body, data, n);
	if (exchange->body.n <= SSE_MAX_EVENT)
		return n;
	err_set(&exchange->problem, ERR_LIMIT, "the response is over 16 MiB");
	return 0;
}

/* `exchange` is NULL for the session's end. */
static struct curl_slist *headers_for(struct bridge *bridge, const struct exchange *exchange)
{
	OWNED(arena) struct arena arena = {0};
	struct curl_slist *list = NULL;
	struct strs lines = {0};

	strs_add(&arena, &lines, "Content-Type: application/json");
	strs_add(&arena, &lines, "Accept: application/json, text/event-stream");
	strs_add(&arena, &lines, "Expect:");
	if (exchange && mcp_revision(exchange->message))
		mcp_mirror(exchange->message, bridge->schemas, &arena, &lines);
	else if (bridge->revision)
		mcp_header("MCP-Protocol-Version", bytes_of(bridge->revision), &arena, &lines);
	if (bridge->session)
		mcp_header("Mcp-Session-Id", bytes_of(bridge->session), &arena, &lines);
	if (exchange && exchange->last_event)
		mcp_header("Last-Event-ID", bytes_of(exchange->last_event), &arena, &lines);
	FOR_EACH (line, bridge->headers)
		strs_add(&arena, &lines, *line);
	FOR_EACH (line, lines)
		list = xchecked(curl_slist_append(list, *line));
	return list;
}

static void forget_session(struct bridge *bridge)
{
	replace(&bridge->session, NULL);
	replace(&bridge->revision, NULL);
}

/* Posts the message; or, if its stream was broken off, asks for the rest. */
static void exchange_start(struct exchange *exchange)
{
	struct bridge *bridge = exchange->bridge;
	CURL *easy = exchange->easy = web_handle(bridge->env, exchange->error);

	if (str_eq(exchange->method, "initialize") && !exchange->last_event)
		forget_session(bridge);
	replace(&exchange->session, bridge->session);
	exchange->events = (struct sse){on_event, exchange};
	exchange->headers = headers_for(bridge, exchange);
	curl_easy_setopt(easy, CURLOPT_URL, bridge->url);
	curl_easy_setopt(easy, CURLOPT_HTTPHEADER, exchange->headers);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, exchange);
	curl_easy_setopt(easy, CURLOPT_PRIVATE, exchange);
	curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, exchange->id ? 0L : NOTICE_MS);
	if (!exchange->last_event)
		curl_easy_setopt(easy, CURLOPT_POSTFIELDS, exchange->text);
	curl_multi_add_handle(multi_handle(bridge->multi), easy);
}

/* Messages go out side by side, but nothing overtakes the handshake. */
static void advance(struct bridge *bridge)
{
	bool held = false;
	size_t n = 0;

	for (struct exchange *exchange = bridge->exchanges; exchange; exchange = exchange->next, n++) {
		if (!held && !exchange->easy && !timer_pending(exchange->resume))
			exchange_start(exchange);
		held |= !exchange->answered && (str_eq(exchange->method, "initialize") ||
		                                str_eq(exchange->method, "notifications/initialized"));
	}
	if (!bridge->ending)
		stream_pause(bridge->input, n >= EXCHANGES_MAX);
	else if (n == 0)
		loop_stop(bridge->loop);
}

static void on_resume(void *arg)
{
	struct exchange *exchange = arg;
	struct bridge *bridge = exchange->bridge;

	if (exchange->answered)
		exchange_free(exchange);
	advance(bridge);
}

/* Puts it in the list at `link`. */
static struct exchange *exchange_new(struct bridge *bridge, struct exchange **link, const char *text)
{
	struct exchange *exchange = xalloc(sizeof *exchange);

	*exchange = (struct exchange){bridge, xstrdup(text), json_parse(bytes_of(text), IGNORED), .next = *link};
	exchange->method = json_text_at(exchange->message, "method");
	exchange->id = exchange->method ? json_object_get(exchange->message, "id") : NULL;
	exchange->resume = timer_new(bridge->loop, on_resume, exchange);
	*link = exchange;
	return exchange;
}

/* The user's headers hold keys, so they go to no other origin. */
static bool follow_redirect(struct exchange *exchange)
{
	OWNED(arena) struct arena arena = {0};
	const char *from = exchange->bridge->url, *to = web_redirect(exchange->easy);
	long status = web_status(exchange->easy);

	if (!to || (status != 307 && status != 308) || !curl_strnequal(from, to, strlen("https")) ||
	    !str_eq(host_of_url(from, &arena, IGNORED), host_of_url(to, &arena, IGNORED)))
		return false;
	replace(&exchange->bridge->url, to);
	return true;
}

/* A 404 says that the server has forgotten the session, and so did not act on the message. */
static bool renew_session(struct exchange *exchange)
{
	struct bridge *bridge = exchange->bridge;

	if (web_status(exchange->easy) != 404 || !exchange->session || !exchange->id || exchange->last_event)
		return false;
	if (str_eq(exchange->session, bridge->session)) {
		forget_session(bridge);
		exchange_new(bridge, &bridge->exchanges, INITIALIZED);
		exchange_new(bridge, &bridge->exchanges, bridge->initialize)->replayed = true;
	}
	return true;
}

static bool resume_stream(struct exchange *exchange)
{
	if (!exchange->last_event || !exchange->id || mcp_revision(exchange->message) ||
	    web_status(exchange->easy) >= 400)
		return false;
	timer_set(exchange->resume, (int64_t)RESUME_MS * exchange->retries);
	return true;
}

static json_t *failure_of(struct exchange *exchange, CURLcode result)
{
	struct err err;
	OWNED(json) json_t *body = json_parse(buf_bytes(&exchange->body), &err);
	json_t *error = json_object_get(body, "error");
	long status = web_status(exchange->easy);

	if (json_is_integer(json_object_get(error, "code")))
		return json_incref(error);
	if (exchange->problem.text[0])
		return error_of(exchange->problem.text);
	if (result != CURLE_OK)
		return error_of(*exchange->error ? exchange->error : curl_easy_strerror(result));
	if (succeeded(exchange->easy))
		return error_of("the server ended its reply without a response");
	err_set(&err, ERR_FAILED, "the server answered HTTP %ld; check the plug-in's %s", status,
	        status == 401 || status == 403 ? "headers" : "url");
	return error_of(err.text);
}

static void on_done(void *arg, CURLcode result)
{
	struct exchange *exchange = arg;
	struct bridge *bridge = exchange->bridge;
	bool fine = result == CURLE_OK && succeeded(exchange->easy);

	if (fine && is_streaming(exchange->easy))
		sse_finish(&exchange->events, IGNORED);
	else if (fine && exchange->id)
		deliver(exchange, buf_bytes(&exchange->body), &exchange->problem);

	if (exchange->answered || (fine && !exchange->id)) {
		exchange_free(exchange);
	} else if (!exchange->problem.text[0] && exchange->retries++ < RETRIES_MAX &&
	           (follow_redirect(exchange) || renew_session(exchange) || resume_stream(exchange))) {
		exchange_stop(exchange);
	} else {
		if (exchange->id && !exchange->replayed)
			emit_error(bridge, exchange->id, failure_of(exchange, result));
		else
			log_line("fetch", "a message to the plug-in failed, with HTTP status %ld",
			         web_status(exchange->easy));
		exchange_free(exchange);
	}
	advance(bridge);
}

/* Closing the stream is how the later revision cancels; the earlier one wants the notice as well. */
static void cancel(struct exchange *notice)
{
	struct bridge *bridge = notice->bridge;
	const json_t *id = json_object_get(json_object_get(notice->message, "params"), "requestId");
	struct exchange *exchange = bridge->exchanges;

	while (exchange && !json_equal(exchange->id, id))
		exchange = exchange->next;
	if (exchange && exchange != notice && !exchange->replayed)
		exchange_free(exchange);
	if (!bridge->initialize)
		exchange_free(notice);
}

static bool on_line(void *arg, const struct sse_event *line, UNUSED struct err *err)
{
	struct bridge *bridge = arg;
	struct exchange **end = &bridge->exchanges;

	while (*end)
		end = &(*end)->next;

	struct exchange *exchange = exchange_new(bridge, end, line->data.at);
	if (!json_is_object(exchange->message)) {
		emit_error(bridge, NULL, error_of("the line is not a JSON-RPC message"));
		exchange_free(exchange);
	} else if (str_eq(exchange->method, "notifications/cancelled")) {
		cancel(exchange);
	}
	return true;
}

static void on_input(void *arg, struct bytes bytes)
{
	struct bridge *bridge = arg;

	if (sse_feed(&bridge->lines, bytes, IGNORED)) {
		advance(bridge);
	} else {
		emit_error(bridge, NULL, error_of("a message is over 16 MiB"));
		loop_stop(bridge->loop);
	}
}

static void on_input_end(void *arg)
{
	struct bridge *bridge = arg;

	sse_finish(&bridge->lines, IGNORED);
	bridge->ending = true;
	timer_set(bridge->farewell, FAREWELL_MS);
	advance(bridge);
}

static void on_farewell(void *loop)
{
	loop_stop(loop);
}

static size_t discard(UNUSED char *data, UNUSED size_t size, size_t n, UNUSED void *arg)
{
	return n;
}

static void end_session(struct bridge *bridge)
{
	char error[CURL_ERROR_SIZE];
	OWNED(web) CURL *easy = web_handle(bridge->env, error);
	struct curl_slist *headers = headers_for(bridge, NULL);

	curl_easy_setopt(easy, CURLOPT_URL, bridge->url);
	curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, "DELETE");
	curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, discard);
	curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)FAREWELL_MS);
	curl_easy_perform(easy);
	curl_slist_free_all(headers);
}

static void bridge_release(struct bridge *bridge)
{
	forget_session(bridge);
	free(bridge->initialize);
	free(bridge->url);
	json_decref(bridge->schemas);
	sse_release(&bridge->lines);
	arena_release(&bridge->arena);
}

bool bridge_run(const char *url, struct strs env, struct err *err)
{
	static const struct stream_ops ops = {.data = on_input, .closed = on_input_end};
	OWNED(bridge) struct bridge bridge = {.env = env, .url = xstrdup(url), .schemas = xchecked(json_object())};

	if (!host_of_url(url, &bridge.arena, err) ||
	    !mcp_parse_headers(env_get(env, "WALDO_MCP_HEADERS"), &bridge.arena, &bridge.headers, err))
		return false;
	bridge.loop = loop_new();
	bridge.multi = multi_new(bridge.loop, on_done);
	bridge.lines = (struct sse){on_line, &bridge, .bare_lines = true};
	bridge.input = stream_new(bridge.loop, os_stdio(OS_STDIN), &ops, &bridge);
	bridge.farewell = timer_new(bridge.loop, on_farewell, bridge.loop);
	loop_run(bridge.loop);

	while (bridge.exchanges)
		exchange_free(bridge.exchanges);
	if (bridge.session)
		end_session(&bridge);
	timer_free(bridge.farewell);
	stream_free(bridge.input);
	multi_free(bridge.multi);
	loop_free(bridge.loop);
	return true;
}
