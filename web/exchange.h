/* One HTTP request, from its dispatch to its reply. Each reply_ function frees the exchange. */
#pragma once

#include "web/params.h"
#include "web/server.h"

enum http_status {
	STATUS_OK = 200,
	STATUS_CREATED = 201,
	STATUS_ACCEPTED = 202,
	STATUS_INVALID = 400,
	STATUS_UNAUTHORIZED = 401,
	STATUS_WRONG_METHOD = 405,
	STATUS_CONFLICT = 409,
	STATUS_TOO_LARGE = 413,
	STATUS_UPGRADE_REQUIRED = 426,
};

struct exchange;

typedef void handler_fn(struct exchange *exchange);

/* Takes over a new channel to hands. */
typedef void dialled_fn(struct exchange *exchange, os_handle channel, const char *token);

/* What follows hands' answer. It borrows the answer, and must reply or ask again. */
typedef void answered_fn(struct exchange *exchange, json_t *answer);

/* Takes one of the events that come before the answer. False cuts them short: the answer is then {}. */
typedef bool gather_fn(struct exchange *exchange, const struct client_event *event);

struct exchange {
	struct server *server;
	struct evhttp_request *request;
	struct arena arena;
	json_t *values;        /* the path's variables and the route's parameters, checked */
	struct conn *peer;     /* whom it asks: `waldo serve`, or after with_hands, hands */
	const char *workspace; /* after with_hands, the one that it names, or the served folder */
	json_t *session;       /* and the session_info of the session that it names */

	/* For the handler, while it gathers. */
	json_t *result;
	struct buf text;
	int64_t size;
	struct image_list images;
	struct search *search;
	handler_fn *next; /* for with_hands and hold_session */
	dialled_fn *dialled;

	int64_t asked;
	answered_fn *answered;
	gather_fn *gather;
};

struct exchange *exchange_new(struct server *server, struct evhttp_request *request);
void exchange_free(struct exchange *exchange);

const char *exchange_header(const struct exchange *exchange, const char *name);
void exchange_set_header(struct exchange *exchange, const char *name, const char *value);

/* A failure is replied at once. With no `answered`, so is `result`, or else the answer. `gather` is optional too. */
void exchange_ask(struct exchange *exchange, struct message request, answered_fn *answered, gather_fn *gather);

/* The same, for a request of this type whose body is the exchange's values. */
void exchange_relay(struct exchange *exchange, const char *type, answered_fn *answered, gather_fn *gather);

/* For an answer that cannot go through JSON, such as a folder's name, which need not be UTF-8. False, having replied,
 * if there is a failure or the response is malformed. */
bool exchange_read(struct exchange *exchange, const struct frame *response, const struct err *failure,
                   const struct shape *shape, void *out);

/* Appends `item` to that member of `result`, and takes it over. False, without it, if the reply is full already. */
bool exchange_collect(struct exchange *exchange, const char *list, json_t *item);

void reply_bytes(struct exchange *exchange, int status, const char *media_type, struct bytes body);
void reply_json(struct exchange *exchange, int status, const json_t *body);
void reply_failure(struct exchange *exchange, const struct err *err);
void reply_refusal(struct exchange *exchange, int status, enum err_code code, const char *text);

/* The one shape of an error: {"error": {"code", "text"}}. */
json_t *failure_to_json(enum err_code code, const char *text);
