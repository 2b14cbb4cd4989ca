#include "web/exchange.h"

#include <event2/buffer.h>
#include <event2/http.h>

static const int statuses[] = {
        [ERR_FAILED] = 500,   [ERR_INVALID] = 400,     [ERR_NOT_FOUND] = 404, [ERR_DENIED] = 403, [ERR_UNASKED] = 403,
        [ERR_LIMIT] = 429,    [ERR_TIMEOUT] = 504,     [ERR_CANCELLED] = 409, [ERR_CLOSED] = 502, [ERR_BUSY] = 409,
        [ERR_CONFLICT] = 409, [ERR_UNAVAILABLE] = 503, [ERR_CONFIG] = 500,    [ERR_GRANT] = 400,
};

static const struct {
	const char *name, *value;
} every_reply[] = {
        {"Content-Security-Policy",
         "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
         "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; "
         "trusted-types 'none'"},
        {"Cache-Control", "no-store"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Referrer-Policy", "no-referrer"},
        {"X-Content-Type-Options", "nosniff"},
};

struct exchange *exchange_new(struct server *server, struct evhttp_request *request)
{
	struct exchange *exchange = xalloc(sizeof(*exchange));

	*exchange = (struct exchange){server, request, .values = xchecked(json_object()), .peer = server->parent};
	return exchange;
}

void exchange_free(struct exchange *exchange)
{
	arena_release(&exchange->arena);
	json_release(&exchange->values);
	json_release(&exchange->session);
	json_release(&exchange->result);
	buf_release(&exchange->text);
	free(exchange);
}

const char *exchange_header(const struct exchange *exchange, const char *name)
{
	return evhttp_find_header(evhttp_request_get_input_headers(exchange->request), name);
}

void exchange_set_header(struct exchange *exchange, const char *name, const char *value)
{
	evhttp_add_header(evhttp_request_get_output_headers(exchange->request), name, value);
}

void reply_bytes(struct exchange *exchange, int status, const char *media_type, struct bytes body)
{
	for (size_t i = 0; i < countof(every_reply); i++)
		exchange_set_header(exchange, every_reply[i].name, every_reply[i].value);
	exchange_set_header(exchange, "Content-Type", media_type);

	/* libevent would send it even so. */
	if (evhttp_request_get_command(exchange->request) != EVHTTP_REQ_HEAD)
		evbuffer_add(evhttp_request_get_output_buffer(exchange->request), body.at, body.n);
	evhttp_send_reply(exchange->request, status, NULL, NULL);
	exchange_free(exchange);
}

void reply_json(struct exchange *exchange, int status, const json_t *body)
{
	OWNED(buf) struct buf text = {0};

	json_append(&text, body);
	buf_puts(&text, "\n");
	reply_bytes(exchange, status, "application/json", buf_bytes(&text));
}

json_t *failure_to_json(enum err_code code, const char *text)
{
	return xchecked(json_pack("{s{ssso}}", "error", "code", err_code_name(code), "text", json_of_text(text)));
}

void reply_refusal(struct exchange *exchange, int status, enum err_code code, const char *text)
{
	OWNED(json) json_t *failure = failure_to_json(code, text);

	reply_json(exchange, status, failure);
}

void reply_failure(struct exchange *exchange, const struct err *err)
{
	reply_refusal(exchange, statuses[err->code], err->code, err->text);
}

static void on_answer(void *arg, struct frame *response, const struct err *failure)
{
	struct exchange *exchange = arg;
	OWNED(json) json_t *answer = response ? message_to_json(response->message) : xchecked(json_object());

	if (failure)
		reply_failure(exchange, failure);
	else if (exchange->answered)
		exchange->answered(exchange, answer);
	else
		reply_json(exchange, STATUS_OK, exchange->result ?: answer);
}

static void take_event(void *arg, const struct client_event *event)
{
	struct exchange *exchange = arg;

	if (!exchange->gather || exchange->gather(exchange, event))
		return;
	conn_forget(exchange->peer, exchange->asked);
	on_answer(exchange, NULL, NULL);
}

static void on_event(void *exchange, struct frame *event)
{
	event_deliver(event, take_event, exchange);
}

void exchange_ask(struct exchange *exchange, struct message request, answered_fn *answered, gather_fn *gather)
{
	exchange->answered = answered;
	exchange->gather = gather;
	exchange->asked = conn_request(exchange->peer, request, (struct expect){on_answer, on_event, exchange});
}

void exchange_relay(struct exchange *exchange, const char *type, answered_fn *answered, gather_fn *gather)
{
	struct message request;
	struct err err;

	if (message_from_json(type, exchange->values, &exchange->arena, &request, &err))
		exchange_ask(exchange, request, answered, gather);
	else
		reply_failure(exchange, &err);
}

bool exchange_read(struct exchange *exchange, const struct frame *response, const struct err *failure,
                   const struct shape *shape, void *out)
{
	struct err err;

	if (response && message_read(response->message, shape, out, &exchange->arena, &err))
		return true;
	reply_failure(exchange, response ? &err : failure);
	return false;
}

bool exchange_collect(struct exchange *exchange, const char *list, json_t *item)
{
	if (exchange->size >= REPLY_MAX_BYTES) {
		json_decref(item);
		json_object_set_new(exchange->result, "cut", json_true());
		return false;
	}
	exchange->size += (int64_t)json_dumpb(item, NULL, 0, JSON_COMPACT);
	json_array_append_new(json_object_get(exchange->result, list), item);
	return true;
}
