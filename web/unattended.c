/* The routes for the inbox and for schedules. */
#include "web/routes.h"

void get_inbox(struct exchange *exchange)
{
	exchange_relay(exchange, "inbox", NULL, NULL);
}

void post_inbox_seen(struct exchange *exchange)
{
	exchange_ask(exchange, MSG(inbox_seen, number_at(exchange->values, "id")), NULL, NULL);
}

void get_schedules(struct exchange *exchange)
{
	exchange_ask(exchange, MSG(schedules), NULL, NULL);
}

static void on_added(struct exchange *exchange, json_t *info)
{
	reply_json(exchange, STATUS_CREATED, info);
}

/* The schedule has taken the session's terms by the time that hands reads the close. */
static void add_schedule(struct exchange *exchange, json_t *session)
{
	struct conn *hands = exchange->peer;
	struct schedule_add request = {json_text_at(session, "id"),
	                               .when = json_text_at(exchange->values, "when") ?: "",
	                               .prompt = json_text_at(exchange->values, "prompt")};

	request.trigger = (enum trigger)enum_at(exchange->values, "trigger", trigger_name);
	if (request.trigger == TRIGGER_WATCH)
		request.when = exchange->workspace;
	exchange_ask(exchange, MSG_OF(schedule_add, &request), on_added, NULL);
	conn_request(hands, MSG(session_close, request.session), (struct expect){0});
}

void post_schedule(struct exchange *exchange)
{
	struct session_open terms = workspace_terms(exchange);
	bool watches = str_eq(json_text_at(exchange->values, "trigger"), "watch");

	terms.transient = true;
	if (watches == (json_text_at(exchange->values, "when") != NULL))
		reply_refusal(exchange, STATUS_INVALID, ERR_INVALID,
		              watches ? "a watch is on its workspace; leave out when" : "when is missing");
	else
		exchange_ask(exchange, MSG_OF(session_open, &terms), add_schedule, NULL);
}

void post_schedule_run(struct exchange *exchange)
{
	exchange_relay(exchange, "schedule_run", NULL, NULL);
}

void post_schedule_pause(struct exchange *exchange)
{
	exchange_relay(exchange, "schedule_pause", NULL, NULL);
}

void post_schedule_resume(struct exchange *exchange)
{
	exchange_relay(exchange, "schedule_resume", NULL, NULL);
}

void delete_schedule(struct exchange *exchange)
{
	exchange_relay(exchange, "schedule_remove", NULL, NULL);
}
