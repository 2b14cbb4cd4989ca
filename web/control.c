/* The routes for work that is under way: steering and stopping it, its jobs and output, its questions and grants. */
#include "common/text.h"
#include "web/routes.h"

void post_cancel(struct exchange *exchange)
{
	exchange_relay(exchange, "turn_cancel", NULL, NULL);
}

/* The session was found, so what hands does not find is something running. A 404 would say that it is gone. */
static void reply_or_conflict(struct exchange *exchange, const struct err *failure, const char *idle)
{
	if (!failure)
		reply_bytes(exchange, STATUS_OK, "application/json", bytes_of("{}\n"));
	else if (failure->code == ERR_NOT_FOUND)
		reply_refusal(exchange, STATUS_CONFLICT, ERR_CONFLICT, idle ?: failure->text);
	else
		reply_failure(exchange, failure);
}

static void on_steered(void *exchange, UNUSED struct frame *response, const struct err *failure)
{
	reply_or_conflict(exchange, failure, "no task is running in this session; a message starts one");
}

void post_steer(struct exchange *exchange)
{
	conn_request(exchange->peer, MSG(steer, session_named(exchange), json_text_at(exchange->values, "text")),
	             (struct expect){.done = on_steered, .arg = exchange});
}

static void on_backgrounded(void *exchange, UNUSED struct frame *response, const struct err *failure)
{
	reply_or_conflict(exchange, failure, NULL);
}

void post_background(struct exchange *exchange)
{
	conn_request(exchange->peer, MSG(background, session_named(exchange)),
	             (struct expect){.done = on_backgrounded, .arg = exchange});
}

void get_jobs(struct exchange *exchange)
{
	exchange_relay(exchange, "jobs", NULL, NULL);
}

void post_job_stop(struct exchange *exchange)
{
	exchange_ask(exchange, MSG(job_stop, session_named(exchange), number_at(exchange->values, "job")), NULL, NULL);
}

/* JSON cannot hold half a character. Past the first piece `more` counts bytes, so the last is left for the next. */
static void on_piece(void *arg, struct frame *response, const struct err *failure)
{
	struct exchange *exchange = arg;
	int64_t after = number_at(exchange->values, "after");
	struct log_piece piece;

	if (!exchange_read(exchange, response, failure, log_piece_shape(), &piece))
		return;

	size_t left = piece.more > 1 && piece.data.n ? piece.data.n - text_cut(piece.data, piece.data.n - 1) : 0;
	OWNED(json)
	json_t *json =
	        message_to_json(MSG(log_piece, {piece.data.at, piece.data.n - left}, piece.more - (int64_t)left));

	if (after)
		json_object_set_new(json, "end", json_integer(after + (int64_t)(piece.data.n - left)));
	reply_json(exchange, STATUS_OK, json);
}

void get_output(struct exchange *exchange)
{
	conn_request(exchange->peer,
	             MSG(command_log, session_named(exchange), number_at(exchange->values, "command"),
	                 number_at(exchange->values, "after")),
	             (struct expect){.done = on_piece, .arg = exchange});
}

void get_approvals(struct exchange *exchange)
{
	exchange_relay(exchange, "questions", NULL, NULL);
}

void post_approval(struct exchange *exchange)
{
	exchange_relay(exchange, "answer", NULL, NULL);
}

void get_grants(struct exchange *exchange)
{
	exchange_ask(exchange, MSG(grants, exchange->workspace), NULL, NULL);
}

static void revoke_if_listed(struct exchange *exchange, json_t *listing)
{
	int64_t id = number_at(exchange->values, "grant");
	bool listed = false;

	EACH_ITEM (grant, json_object_get(listing, "grants"))
		listed |= number_at(grant, "id") == id;
	if (listed)
		exchange_ask(exchange, MSG(grant_revoke, id), NULL, NULL);
	else
		reply_failure(exchange, &(struct err){ERR_NOT_FOUND,
		                                      "that names no grant that holds here; /v1/grants lists them"});
}

/* Hands would take any workspace's. */
void delete_grant(struct exchange *exchange)
{
	exchange_ask(exchange, MSG(grants, exchange->workspace), revoke_if_listed, NULL);
}
