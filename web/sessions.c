/* The routes for the pair's state, sessions and their messages. */
#include "client/image.h"
#include "web/routes.h"

/* A session that is held keeps its jobs, such as a dev server, from one turn to the next. */
#define MAX_HELD 16

void get_health(struct exchange *exchange)
{
	reply_bytes(exchange, STATUS_OK, "application/json", bytes_of("{\"ok\":true}\n"));
}

static void on_status(struct exchange *exchange, json_t *status)
{
	json_object_set_new(status, "workspace", json_of_text(exchange->server->session.workspace));
	reply_json(exchange, STATUS_OK, status);
}

void get_status(struct exchange *exchange)
{
	exchange_ask(exchange, MSG(status), on_status, NULL);
}

const char *session_named(const struct exchange *exchange)
{
	return json_text_at(exchange->values, "session");
}

/* The list's size if it is not there. */
static size_t index_of(const json_t *sessions, const char *id)
{
	size_t i = 0;

	while (i < json_array_size(sessions) && !str_eq(json_text_at(json_array_get(sessions, i), "id"), id))
		i++;
	return i;
}

static void let_go(struct server *server, size_t index)
{
	const char *id = json_text_at(json_array_get(server->held, index), "id");

	if (id)
		conn_request(server->hands, MSG(session_close, id), (struct expect){0});
	json_array_remove(server->held, index);
}

static void hold(struct server *server, json_t *session)
{
	json_array_remove(server->held, index_of(server->held, json_text_at(session, "id")));
	json_array_append(server->held, session);
	if (json_array_size(server->held) > MAX_HELD)
		let_go(server, 0);
}

/* Hands lists a session only from its first turn on. */
static json_t *with_unstarted(const struct server *server, const char *workspace, const json_t *listing)
{
	json_t *sessions = json_object_get(listing, "sessions");

	EACH_ITEM (held, server->held)
		if (same_in_json(json_text_at(held, "workspace"), workspace) &&
		    index_of(sessions, json_text_at(held, "id")) == json_array_size(sessions))
			json_array_insert(sessions, 0, held);
	return sessions;
}

static void list_sessions(struct exchange *exchange, answered_fn *listed)
{
	exchange_ask(exchange, MSG(sessions, exchange->workspace, .id = session_named(exchange)), listed, NULL);
}

static void on_listed(struct exchange *exchange, json_t *listing)
{
	with_unstarted(exchange->server, exchange->workspace, listing);
	reply_json(exchange, STATUS_OK, listing);
}

void get_sessions(struct exchange *exchange)
{
	list_sessions(exchange, on_listed);
}

static const struct err foreign = {ERR_NOT_FOUND, "that names no session of this workspace; /v1/sessions lists them"};

json_t *own_session(const struct server *server, const char *workspace, const json_t *listing, const char *id,
                    struct err *err)
{
	const json_t *sessions = with_unstarted(server, workspace, listing);
	json_t *session = json_array_get(sessions, index_of(sessions, id));

	if (!session)
		*err = foreign;
	return session;
}

static void go_on_if_found(struct exchange *exchange, json_t *listing)
{
	struct err err;

	exchange->session =
	        json_incref(own_session(exchange->server, exchange->workspace, listing, session_named(exchange), &err));
	if (exchange->session)
		exchange->next(exchange);
	else
		reply_failure(exchange, &err);
}

/* Hands would take any workspace's session, and the start of an ID too. Here a request names one session of its
 * own workspace, whose grants and journal it gets. */
void find_session(struct exchange *exchange)
{
	if (session_named(exchange))
		list_sessions(exchange, go_on_if_found);
	else
		exchange->next(exchange);
}

void get_session(struct exchange *exchange)
{
	reply_json(exchange, STATUS_OK, exchange->session);
}

static void on_opened(struct exchange *exchange, json_t *session)
{
	hold(exchange->server, session);
	exchange_set_header(exchange, "Location",
	                    arena_format(&exchange->arena, "/v1/sessions/%s", json_text_at(session, "id")));
	reply_json(exchange, STATUS_CREATED, session);
}

void post_session(struct exchange *exchange)
{
	struct session_open request = workspace_terms(exchange);

	request.read_only |= flag_at(exchange->values, "read_only");
	exchange_ask(exchange, MSG_OF(session_open, &request), on_opened, NULL);
}

void delete_session(struct exchange *exchange)
{
	struct server *server = exchange->server;

	if (!flag_at(exchange->session, "running"))
		let_go(server, index_of(server->held, session_named(exchange)));
	if (number_at(exchange->session, "turns"))
		exchange_relay(exchange, "session_delete", NULL, NULL);
	else
		exchange_ask(exchange, MSG(ping), NULL, NULL); /* nothing is stored; this only waits for the close */
}

static bool gather_event(struct exchange *exchange, const struct client_event *event)
{
	return exchange_collect(exchange, "events", event_to_json(event->frame, session_named(exchange)));
}

void get_messages(struct exchange *exchange)
{
	if (!exchange->session) {
		reply_failure(exchange, &foreign);
		return;
	}
	exchange->result = xchecked(json_pack("{s[]sb}", "events", "cut", false));
	json_object_set_new(exchange->values, "history_only", json_true());
	exchange_relay(exchange, "subscribe", NULL, gather_event);
}

static void on_turn_started(struct exchange *exchange, json_t *turn)
{
	json_object_update(turn, exchange->result);
	reply_json(exchange, STATUS_ACCEPTED, turn);
}

static void on_resumed(struct exchange *exchange, json_t *session)
{
	hold(exchange->server, session);
	json_decref(exchange->session);
	exchange->session = json_incref(session);
	exchange->next(exchange);
}

/* Hands keeps no client's options with a session, so each message brings the server's again. */
void hold_session(struct exchange *exchange, handler_fn *next)
{
	struct session_open request = workspace_terms(exchange);

	request.resume = session_named(exchange);
	exchange->next = next;
	exchange_ask(exchange, MSG_OF(session_open, &request), on_resumed, NULL);
}

static void start_turn(struct exchange *exchange)
{
	struct turn turn = {session_named(exchange), .prompt = json_text_at(exchange->values, "prompt"), .detach = true,
	                    .images = exchange->images};

	turn.kind = (enum turn_kind)enum_at(exchange->values, "kind", turn_kind_name);
	exchange->result = xchecked(json_pack("{sI}", "after", (json_int_t)number_at(exchange->session, "last_seq")));
	exchange_ask(exchange, MSG_OF(turn, &turn), on_turn_started, NULL);
}

/* With no prompt, the model goes on from where the conversation stands. */
void post_retry(struct exchange *exchange)
{
	if (number_at(exchange->session, "turns"))
		hold_session(exchange, start_turn);
	else
		reply_failure(exchange, &(struct err){ERR_CONFLICT, "this session has had no turn; send a message"});
}

void post_message(struct exchange *exchange)
{
	struct err err;

	EACH_ITEM (image, json_object_get(exchange->values, "images")) {
		struct bytes text = {json_string_value(image), json_string_length(image)};

		if (images_add_base64(&exchange->images, text, &exchange->arena, &err))
			continue;
		reply_refusal(exchange, err.code == ERR_LIMIT ? STATUS_TOO_LARGE : STATUS_INVALID, err.code, err.text);
		return;
	}
	hold_session(exchange, start_turn);
}
