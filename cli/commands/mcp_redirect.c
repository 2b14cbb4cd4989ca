#include "cli/commands/mcp_redirect.h"

#include <event2/buffer.h>
#include <event2/http.h>
#include <event2/listener.h>

#define HEADERS_MAX_BYTES (64 * KIB)
#define PATIENCE_SECONDS 30

static void on_request(struct evhttp_request *request, void *arg)
{
	struct redirect *redirect = arg;
	const char *address = evhttp_request_get_uri(request);

	if (!strchr(address, '?')) {
		evhttp_send_error(request, HTTP_NOTFOUND, NULL);
		return;
	}
	redirect->came(redirect->arg, address);
	evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", "text/plain");
	evhttp_add_header(evhttp_request_get_output_headers(request), "Cache-Control", "no-store");
	evbuffer_add_printf(
	        evhttp_request_get_output_buffer(request),
	        "waldo has the answer, and tells you the outcome in the terminal. You can close this page.\n");
	evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

bool redirect_listen(struct redirect *redirect, int port, struct err *err)
{
	struct sockaddr_in where = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
	ev_socklen_t size = sizeof(where);

	redirect_release(redirect);
	where.sin_addr.s_addr = htonl(INADDR_LOOPBACK);

	struct evconnlistener *listener =
	        evconnlistener_new_bind(loop_base(redirect->loop), NULL, NULL,
	                                LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE, -1,
	                                (struct sockaddr *)&where, sizeof(where));

	if (!listener)
		return err_system(err, "cannot listen on port %d for the browser's answer", port);
	getsockname(evconnlistener_get_fd(listener), (struct sockaddr *)&where, &size);
	redirect->port = ntohs(where.sin_port);
	redirect->http = xchecked(evhttp_new(loop_base(redirect->loop)));
	evhttp_set_allowed_methods(redirect->http, EVHTTP_REQ_GET);
	evhttp_set_max_headers_size(redirect->http, HEADERS_MAX_BYTES);
	evhttp_set_max_body_size(redirect->http, 0);
	evhttp_set_timeout(redirect->http, PATIENCE_SECONDS);
	evhttp_set_gencb(redirect->http, on_request, redirect);
	xchecked(evhttp_bind_listener(redirect->http, listener));
	return true;
}

void redirect_release(struct redirect *redirect)
{
	if (redirect->http)
		evhttp_free(redirect->http);
	redirect->http = NULL;
}
