/* The one way in: origin, secret, rate, route, size and parameters, in that order. */
#include <event2/buffer.h>
#include <event2/http.h>

#include "proto/turns.h"
#include "web/routes.h"

enum key {
	KEY_TOKEN,  /* as a bearer */
	KEY_SOCKET, /* the token, as a bearer or a WebSocket protocol */
	KEY_LINK,   /* the one-time link's secret, as a bearer */
	KEY_PAGE,   /* the page's secret, in the path */
	KEY_NONE,
};

struct route {
	enum evhttp_cmd_type method;
	const char *method_name, *path;
	enum key key;
	enum { ALONE, HANDS, WORKSPACE } reach; /* the last two by way of with_hands */
	handler_fn *handle;
	const struct param *params;
};

static const struct route routes[] = {
#define ROUTE(method, ...) {EVHTTP_REQ_##method, #method, __VA_ARGS__},
#include "web/routes.def"
#undef ROUTE
};

static const struct param variables[] = {
        {"session", PARAM_ID},
        {"id", PARAM_ID},
        {"job", PARAM_NUMBER, .min = 1},
        {"command", PARAM_NUMBER, .min = 1},
        {"grant", PARAM_NUMBER, .min = 1},
        {"turn", PARAM_NUMBER, .min = 1},
        {0},
};

/* NULL if there is none; `allowed` then lists the methods that the path has. */
static const struct route *find_route(struct exchange *exchange, struct buf *allowed)
{
	const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(exchange->request);
	const char *path = uri ? evhttp_uri_get_path(uri) : NULL;

	for (const struct route *route = routes; path && route < routes + countof(routes); route++) {
		if (!path_matches(route->path, path, exchange->values))
			continue;
		if (route->method == evhttp_request_get_command(exchange->request))
			return route;
		buf_printf(allowed, "%s%s", allowed->n ? ", " : "", route->method_name);
	}
	return NULL;
}

static bool has_key(struct exchange *exchange, enum key key)
{
	struct guard *guard = &exchange->server->guard;
	const char *bearer = bearer_of(exchange_header(exchange, "Authorization"));

	if (key == KEY_LINK)
		return guard_redeem(guard, bearer, clock_ms());
	if (key == KEY_PAGE)
		return secret_matches(&guard->page, json_text_at(exchange->values, "key"));
	if (key == KEY_SOCKET && !bearer)
		bearer = header_item(exchange_header(exchange, "Sec-WebSocket-Protocol"), SOCKET_TOKEN_PREFIX,
		                     &exchange->arena);
	return secret_matches(&guard->token, bearer);
}

static void refuse_stranger(struct exchange *exchange, enum key key)
{
	exchange_set_header(exchange, "WWW-Authenticate", "Bearer realm=\"waldo\"");
	reply_refusal(exchange, STATUS_UNAUTHORIZED, ERR_DENIED,
	              key == KEY_LINK || key == KEY_PAGE
	                      ? "this link was used already, or is too old; press Enter in `waldo serve` for a new one"
	                      : "open the link that `waldo serve` printed, or send the token from the file that it "
	                        "named as `Authorization: Bearer TOKEN`");
}

/* Replies, unless the request may go on. */
static bool admit(struct exchange *exchange, enum key key)
{
	struct server *server = exchange->server;
	struct err err;
	bool ours = guard_check_origin(&server->guard, exchange_header(exchange, "Host"),
	                               exchange_header(exchange, "Origin"), &err);
	bool known = ours && has_key(exchange, key);

	if (known)
		server_trust(server, evhttp_request_get_connection(exchange->request));

	/* A link is spent by now, and can be only once. */
	if (!(known && key == KEY_LINK) && !guard_rate_allows(&server->guard, known, clock_ms())) {
		exchange_set_header(exchange, "Retry-After", "1");
		reply_failure(exchange, &(struct err){ERR_LIMIT, "too many requests; slow down, or raise --rate"});
	} else if (!ours) {
		reply_failure(exchange, &err);
	} else if (!known && key != KEY_NONE) {
		refuse_stranger(exchange, key);
	} else {
		return true;
	}
	return false;
}

static bool read_params(struct exchange *exchange, const struct route *route, struct evbuffer *input, struct err *err)
{
	struct bytes body = {(const char *)evbuffer_pullup(input, -1), evbuffer_get_length(input)};
	const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(exchange->request));
	bool posted = route->method == EVHTTP_REQ_POST;
	struct {
		struct param *at;
		size_t n;
	} queried = {0};

	if (route->key == KEY_PAGE)
		return true;
	if (!params_from_path(variables, exchange->values, err))
		return false;

	for (const struct param *param = route->params; !posted && param && param->name; param++)
		*LIST_PUSH(&exchange->arena, queried) = *param;
	if (route->reach == WORKSPACE)
		*LIST_PUSH(&exchange->arena, queried) = (struct param){"workspace", PARAM_TEXT};
	*LIST_PUSH(&exchange->arena, queried) = (struct param){0};

	OWNED(json) json_t *in_query = params_from_query(queried.at, query, err);
	OWNED(json) json_t *in_body = in_query ? params_from_body(posted ? route->params : NULL, body, err) : NULL;

	return in_body && json_object_update(exchange->values, in_query) == 0 &&
	       json_object_update(exchange->values, in_body) == 0;
}

void server_dispatch(struct evhttp_request *request, void *server)
{
	struct exchange *exchange = exchange_new(server, request);
	struct evbuffer *input = evhttp_request_get_input_buffer(request);
	OWNED(buf) struct buf allowed = {0};
	const struct route *route = find_route(exchange, &allowed);
	struct err err;

	/* libevent reads no body for some other methods, and would take it for the next request. */
	if (!route)
		exchange_set_header(exchange, "Connection", "close");
	if (!admit(exchange, route ? route->key : KEY_TOKEN))
		return;
	if (!route && allowed.n) {
		exchange_set_header(exchange, "Allow", allowed.at);
		reply_refusal(exchange, STATUS_WRONG_METHOD, ERR_INVALID, "this path takes other methods; see Allow");
	} else if (!route) {
		reply_failure(exchange, &(struct err){ERR_NOT_FOUND, "no such path; /v1/openapi.json lists them"});
	} else if (evbuffer_get_length(input) > (route->handle == post_message ? MESSAGE_MAX_BYTES : BODY_MAX_BYTES)) {
		reply_refusal(exchange, STATUS_TOO_LARGE, ERR_LIMIT,
		              "a body is at most 1 MiB, and a message with its images 12 MiB; put more in a file");
	} else if (!read_params(exchange, route, input, &err)) {
		reply_failure(exchange, &err);
	} else {
		session_keep_folder(&exchange->server->session, &exchange->server->arena);
		if (route->reach != ALONE)
			with_hands(exchange, route->handle);
		else
			route->handle(exchange);
	}
}
