/* MCP's stdio transport over streamable HTTP. Messages pass as they came, and are parsed only to be steered. */
#include "confined/fetch/bridge.h"

#include "confined/fetch/exchange.h"
#include "confined/fetch/mcp_headers.h"
#include "rules/host.h"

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
		if (bridge->exchanges)
			tokens_prepare(&bridge->tokens);
		exchanges_advance(bridge);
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
	exchanges_advance(bridge);
}

static void on_farewell(void *loop)
{
	loop_stop(loop);
}

static void bridge_release(struct bridge *bridge)
{
	tokens_release(&bridge->tokens);
	free(bridge->session);
	free(bridge->revision);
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
	if (!mcp_has_authorization(bridge.headers))
		tokens_open(&bridge.tokens, url, env);
	bridge.loop = loop_new();
	bridge.multi = multi_new(bridge.loop, exchange_done);
	bridge.lines = (struct sse){on_line, &bridge, .bare_lines = true};
	bridge.input = stream_new(bridge.loop, os_stdio(OS_STDIN), &ops, &bridge);
	bridge.farewell = timer_new(bridge.loop, on_farewell, bridge.loop);
	loop_run(bridge.loop);

	exchanges_end(&bridge);
	timer_free(bridge.farewell);
	stream_free(bridge.input);
	multi_free(bridge.multi);
	loop_free(bridge.loop);
	return true;
}
