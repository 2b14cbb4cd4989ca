/* waldo-web: the server that `waldo serve` starts, and talks to on its stdin. See proto/messages/web.def. */
#include "common/os/confine.h"
#include "web/server.h"

static bool add_origin(struct server *server, const char *url, struct err *err)
{
	const char *origin = origin_parse(url, &server->arena, err);

	if (origin)
		strs_add(&server->arena, &server->guard.origins, origin);
	return origin != NULL;
}

static const char *url_of(struct server *server, const char *host, int64_t port)
{
	bool bare_ipv6 = strchr(host, ':') && *host != '[';

	return arena_format(&server->arena, bare_ipv6 ? "http://[%s]:%d" : "http://%s:%d", host, (int)port);
}

/* No connection is accepted until this has returned to the loop. */
static bool start(struct server *server, struct message message, struct web_ready *ready, struct err *err)
{
	struct web_start start;

	if (!MSG_READ(message, web_start, &start, &server->arena, err))
		return false;
	server->session = start.session;
	server->guard.per_second = start.rate;
	secret_make(&server->guard.token);
	secret_make(&server->guard.page);
	FOR_EACH (url, start.origins)
		if (!add_origin(server, *url, err))
			return false;
	if (!server_listen(server, start.address, &start.port, err))
		return false;
	*ready = (struct web_ready){url_of(server, start.address, start.port), start.port, server->guard.token.text};
	if (!add_origin(server, ready->url, err) || !add_origin(server, url_of(server, "localhost", start.port), err))
		return false;
	return confine_self(&(struct self_limits){.network = SELF_NETWORK_ACCEPTS}, err) ||
	       err_context(err, "the web server cannot be confined");
}

static void on_request(void *arg, struct call *call)
{
	struct server *server = arg;
	bool starts = !server->http;
	struct web_ready ready;
	struct err err;

	if (starts && !start(server, call->frame.message, &ready, &err)) {
		server_stop_listening(server);
		call_fail(call, &err);
		return;
	}
	ready.link = server_new_link(server, &call->arena);
	call_reply(call, starts ? MSG_OF(web_ready, &ready) : MSG(web_text, ready.link));
}

static void stop(void *server)
{
	loop_stop(((struct server *)server)->loop);
}

static void on_closed(void *server, UNUSED const struct err *why)
{
	stop(server);
}

int main(int argc, char **argv)
{
	static const struct conn_ops ops = {.request = on_request, .closed = on_closed};

	os_init(argc, argv);

	struct server server = {loop_new(), .held = xchecked(json_array())};

	server.parent = conn_new(server.loop, os_stdio(OS_STDIN), &ops, &server);
	conn_accept_handles(server.parent);
	loop_on_signal(server.loop, OS_INTERRUPT, stop, &server);
	loop_on_signal(server.loop, OS_TERMINATE, stop, &server);
	loop_run(server.loop);

	server_drop_followers(&server);
	conn_free(server.hands);
	conn_free(server.parent);
	server_stop_listening(&server);
	json_release(&server.held);
	loop_free(server.loop);
	arena_release(&server.arena);
	return 0;
}
