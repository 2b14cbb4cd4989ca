#include "hands/session/events.h"

#include "hands/core/watch.h"
#include "hands/session/turn.h"

#define UNSTORED "this session's events are not being stored: %s"
#define OUTBOX_MS 10
#define BATCH_MAX_BYTES (64 * KIB)

struct subscriber {
	struct hands *hands;
	struct call *call;
	struct subscribe request; /* `after` advances with what was sent */
	bool behind;              /* it reads from the store until it has caught up */
	struct subscriber *next;
};

/* Consecutive pieces of text, which a reader that is behind gets as one event. */
struct batch {
	const struct shape *shape;
	struct buf text;
	int64_t seq, time;
};

static void send_batch(struct subscriber *subscriber, struct batch *batch)
{
	if (batch->shape)
		call_emit_numbered(
		        subscriber->call,
		        (struct message){batch->shape->name, batch->shape, &(struct text){buf_text(&batch->text)}},
		        batch->seq, batch->time);
	batch->shape = NULL;
	buf_release(&batch->text);
}

static void send_row(struct subscriber *subscriber, sqlite3_stmt *row, struct batch *batch)
{
	OWNED(arena) struct arena arena = {0};
	int64_t seq = sqlite3_column_int64(row, 0), time = sqlite3_column_int64(row, 1);
	struct message event;
	struct text piece;

	subscriber->request.after = seq;
	if (!message_parse(db_text(row, 2), db_bytes(row, 3), &arena, &event, IGNORED))
		return;

	const struct shape *shape = MSG_IS(event, text)        ? text_shape()
	                            : MSG_IS(event, reasoning) ? reasoning_shape()
	                                                       : NULL;

	if (shape != batch->shape || batch->text.n > BATCH_MAX_BYTES)
		send_batch(subscriber, batch);
	if (shape && MSG_READ(event, text, &piece, &arena, IGNORED)) {
		buf_puts(&batch->text, piece.text);
		*batch = (struct batch){shape, batch->text, seq, time};
	} else {
		call_emit_numbered(subscriber->call, event, seq, time);
	}
}

static void unsubscribe(void *arg)
{
	OWNED(mem) struct subscriber *subscriber = arg;
	struct session *live = session_live(subscriber->hands, subscriber->request.session);

	if (live && subscriber->request.can_ask)
		live->attended_ms = clock_ms();
	UNLINK(subscriber->hands->subscribers, subscriber);
	call_reply(subscriber->call, MSG(ok));
}

static void send_stored(struct subscriber *subscriber, bool all)
{
	const struct conn *conn = subscriber->call->conn;
	struct batch batch = {0};
	sqlite3_stmt *rows =
	        store_events_after(subscriber->hands, subscriber->request.session, subscriber->request.after);

	while (!(subscriber->behind = !all && conn_congested(conn)) && db_row(rows))
		send_row(subscriber, rows, &batch);
	query_release(&rows);
	send_batch(subscriber, &batch);
}

static void catch_up(void *arg)
{
	struct subscriber *subscriber = arg;

	if (!subscriber->behind)
		return;
	send_stored(subscriber, false);
	if (!subscriber->behind && subscriber->request.history_only)
		unsubscribe(subscriber);
}

bool on_subscribe(struct peer *peer, struct call *call, struct subscribe *request, struct err *err)
{
	struct session *live;
	const struct session_record *record = session_find(peer->hands, request->session, &live, &call->arena, err);

	if (!record)
		return false;

	struct subscriber *subscriber = xalloc(sizeof(*subscriber));

	request->session = arena_text(&call->arena, record->info.id);
	*subscriber = (struct subscriber){peer->hands, call, *request,
	                                  .behind = !live || request->history_only ||
	                                            request->after < live->record.info.last_seq};
	LINK(peer->hands->subscribers, subscriber);
	call->on_cancel = unsubscribe;
	call->on_drained = catch_up;
	call->arg = subscriber;
	catch_up(subscriber);
	return true;
}

static void deliver(struct session *session, const struct numbered_event *event, bool stored)
{
	OWNED(arena) struct arena arena = {0};
	struct message message;

	if (!message_parse(event->type, event->body, &arena, &message, IGNORED))
		return;

	EACH_LINKED (subscriber, session->hands->subscribers) {
		if (!str_eq(subscriber->request.session, session->record.info.id) ||
		    event->seq <= subscriber->request.after || subscriber->request.history_only)
			continue;
		if (stored && (subscriber->behind |= conn_congested(subscriber->call->conn)))
			continue;

		/* One that could not be stored must go now, and so must all before it. */
		if (subscriber->behind)
			send_stored(subscriber, true);
		call_emit_numbered(subscriber->call, message, event->seq, event->time);
		subscriber->request.after = event->seq;
	}
}

/* The warning takes the first one's number, since it must come before them. */
static void warn_of_outbox(struct session *session, const struct err *why)
{
	struct outbox *outbox = &session->outbox;
	struct numbered_event warning = outbox->events.at[0];
	OWNED(buf) struct buf body = {0};

	message_pack(MSG(notice, "warning", arena_format(&outbox->arena, UNSTORED, why->text)), &body);
	warning.type = notice_shape()->name;
	warning.body = buf_bytes(&body);
	FOR_EACH (event, outbox->events)
		event->seq++;
	session->record.info.last_seq++;
	session->told_unstored = true;
	deliver(session, &warning, false);
}

/* Stored first, so that no reader has seen an event that a crash then loses. */
static void flush(void *arg)
{
	struct session *session = arg;
	struct outbox *outbox = &session->outbox;
	struct err err;
	bool stored =
	        !session->transient && store_add_events(session->hands, session->record.info.id, outbox->events, &err);

	if (!stored && !session->transient && !session->told_unstored)
		warn_of_outbox(session, &err);
	FOR_EACH (event, outbox->events)
		deliver(session, event, stored);
	timer_free(outbox->timer);
	arena_release(&outbox->arena);
	*outbox = (struct outbox){0};
}

void *events_read(const struct frame *frame, shape_fn *const shapes[], size_t n, struct arena *arena,
                  struct message *event)
{
	for (size_t i = 0; i < n; i++) {
		const struct shape *shape = shapes[i]();

		if (!str_eq(frame->message.type, shape->name))
			continue;

		void *body = arena_alloc(arena, shape->size);

		*event = (struct message){shape->name, shape, body};
		return message_read(frame->message, shape, body, arena, IGNORED) ? body : NULL;
	}
	return NULL;
}

/* A step has half a dozen events, and a transaction for each cost a tenth of its time. A turn's last
 * event does not wait, so nothing is left here once it has ended. Nor do those of a lent turn, which the near side must
 * have before the answers that follow them. */
void events_publish(struct session *session, struct message event)
{
	struct outbox *outbox = &session->outbox;
	OWNED(buf) struct buf body = {0};

	message_pack(event, &body);
	*LIST_PUSH(&outbox->arena, outbox->events) =
	        (struct numbered_event){++session->record.info.last_seq,
	                                clock_unix_ms(),
	                                event.type,
	                                {arena_copy(&outbox->arena, body.at, body.n), body.n}};
	outbox->bytes += body.n;
	if (MSG_IS(event, turn_started) || MSG_IS(event, question) || MSG_IS(event, question_closed) ||
	    MSG_IS(event, command_ended))
		watch_tell(session->hands);
	if (!session->turn || session->turn->lent || outbox->bytes > BATCH_MAX_BYTES || MSG_IS(event, turn_started) ||
	    MSG_IS(event, question) || MSG_IS(event, turn_ended)) {
		flush(session);
	} else if (!outbox->timer) {
		outbox->timer = timer_new(session->hands->loop, flush, session);
		timer_set(outbox->timer, OUTBOX_MS);
	}
}

void events_flush(struct session *session)
{
	if (session->outbox.events.n)
		flush(session);
}

void events_warn_unstored(struct session *session, const struct err *why)
{
	OWNED(mem) char *text = xformat(UNSTORED, why->text);

	if (session->told_unstored)
		return;
	session->told_unstored = true;
	events_publish(session, MSG(notice, "warning", text));
}

bool events_is_news(struct session *session, const char *topic)
{
	if (strs_has(session->warned, topic))
		return false;
	strs_add(&session->arena, &session->warned, topic);
	return true;
}

void events_warn(struct session *session, const char *action, const char *detail, const char *text)
{
	hands_note(session->hands, session->record.info.id, action, detail, IGNORED);
	events_publish(session, MSG(notice, "warning", text));
}

static bool has_subscriber(const struct session *session, bool who_can_ask)
{
	EACH_LINKED (subscriber, session->hands->subscribers)
		if ((subscriber->request.can_ask || !who_can_ask) &&
		    str_eq(subscriber->request.session, session->record.info.id))
			return true;
	return false;
}

bool events_watched(const struct session *session)
{
	return has_subscriber(session, false);
}

bool events_can_ask(const struct session *session)
{
	return has_subscriber(session, true);
}
