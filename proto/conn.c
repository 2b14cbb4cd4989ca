#include "proto/conn.h"

#define CONGESTED_BYTES (256 * KIB)
#define GATHERED_MAX_BYTES (16 * KIB)
#define BACKLOG_MAX_BYTES (4 * WIRE_MAX_BYTES)
#define BACKLOG_MAX_HANDLES 256
#define CALLS_MAX_WEIGHT (4 * WIRE_MAX_BYTES)

/* A request of ours that awaits its response. */
struct pending {
	struct conn *conn;
	int64_t id;
	struct expect expect;
	struct timer *timer;
	struct err *unsent; /* why it never left; the timer reports it */
	struct pending *next;
};

struct conn {
	struct loop *loop;
	struct stream *stream; /* NULL once closed */
	const struct conn_ops *ops;
	void *arg;

	struct buf inbox, outbox;
	struct timer *gatherer; /* writes the outbox; NULL unless conn_gather */
	size_t max_frame;
	struct timer *closer; /* ends the connection with `why` */
	struct err why;

	struct call *calls;
	size_t call_count, call_weight;
	struct pending *pending;
	int64_t last_id;

	os_handle attached[FRAME_MAX_HANDLES];
	int64_t attached_count;
	int64_t queued_handles; /* since the backlog was last empty */

	bool freed;
	int callbacks; /* running now; the last to return finishes conn_free */
};

static void leave_callback(struct conn *conn)
{
	if (--conn->callbacks || !conn->freed)
		return;
	timer_free(conn->closer);
	timer_free(conn->gatherer);
	buf_release(&conn->inbox);
	buf_release(&conn->outbox);
	free(conn);
}

static void write_outbox(void *arg)
{
	struct conn *conn = arg;

	if (conn->gatherer)
		timer_stop(conn->gatherer);
	if (conn->stream && conn->outbox.n)
		stream_write(conn->stream, buf_bytes(&conn->outbox));
	buf_release(&conn->outbox);
}

static bool send_frame(struct conn *conn, struct frame frame, struct err *err)
{
	bool sent = false;

	frame.handle_count = conn->attached_count;
	conn->attached_count = 0;
	if (frame.handle_count)
		write_outbox(conn); /* they leave with the first byte of the next write */
	if (conn->stream && !stream_backlog(conn->stream))
		conn->queued_handles = 0;
	if (!conn->stream) {
		*err = conn->why;
	} else if (stream_backlog(conn->stream) > BACKLOG_MAX_BYTES) {
		err_set(&conn->why, ERR_CLOSED, "the other side stopped reading");
		timer_set(conn->closer, 0);
		*err = conn->why;
	} else if (conn->queued_handles + frame.handle_count > BACKLOG_MAX_HANDLES) {
		err_set(err, ERR_LIMIT, "the other side has not taken the descriptors that it was sent");
	} else {
		sent = frame_pack(&frame, &conn->outbox, err);
		conn->queued_handles += frame.handle_count;
	}
	for (int i = 0; i < frame.handle_count; i++) {
		if (sent)
			stream_give(conn->stream, conn->attached[i]);
		else
			handle_release(&conn->attached[i]);
	}
	if (!conn->gatherer || frame.kind != FRAME_EVENT || conn->outbox.n > GATHERED_MAX_BYTES)
		write_outbox(conn);
	else if (!timer_pending(conn->gatherer))
		timer_set(conn->gatherer, 0);
	return sent;
}

static void send_or_drop(struct conn *conn, struct frame frame)
{
	if (conn)
		send_frame(conn, frame, IGNORED);
}

static void send_failure(struct conn *conn, int64_t id, const struct err *err)
{
	send_or_drop(conn, (struct frame){FRAME_RESPONSE, id, MSG(failure, err_code_name(err->code), err->text)});
}

/* The peer's requests. */

static void mute_call(struct call *call)
{
	call->conn = NULL;
	timer_free(call->deadline);
	call->deadline = NULL;
}

static void detach_call(struct call *call)
{
	struct conn *conn = call->host;

	if (!conn)
		return;
	UNLINK(conn->calls, call);
	conn->call_count--;
	conn->call_weight -= call->frame.weight;
	call->host = NULL;
	mute_call(call);
}

static void free_call(struct call *call)
{
	detach_call(call);
	frame_close_handles(&call->frame);
	arena_release(&call->arena);
	free(call);
}

static void cancel_call(struct call *call)
{
	loop_fn *on_cancel = call->on_cancel;

	call->cancelled = true;
	call->on_cancel = NULL;
	if (on_cancel)
		on_cancel(call->arg);
}

static void on_call_deadline(void *arg)
{
	struct call *call = arg;

	send_failure(call->conn, call->frame.id, &(struct err){ERR_TIMEOUT, "the request's deadline passed"});
	mute_call(call);
	cancel_call(call);
}

struct call *conn_find_call(const struct conn *conn, int64_t id)
{
	struct call *call = conn->calls;

	while (call && (call->frame.id != id || !call->conn))
		call = call->next;
	return call;
}

/* Takes over the frame and its arena. */
static bool start_call(struct conn *conn, struct frame *frame, struct arena *arena, struct err *err)
{
	if (conn_find_call(conn, frame->id))
		return err_set(err, ERR_INVALID, "a request reused the ID of one in flight");

	struct call *call = xalloc(sizeof(*call));

	*call = (struct call){.conn = conn, .frame = *frame, .arena = *arena, .host = conn, .next = conn->calls};
	*arena = (struct arena){0};
	frame->handle_count = 0;
	conn->calls = call;
	conn->call_weight += frame->weight;
	if (frame->deadline_ms) {
		call->deadline = timer_new(conn->loop, on_call_deadline, call);
		timer_set(call->deadline, frame->deadline_ms);
	}
	if (++conn->call_count > CONN_MAX_CALLS)
		call_refuse(call, ERR_LIMIT, "at most %d requests may be in flight", CONN_MAX_CALLS);
	else if (conn->call_weight > CALLS_MAX_WEIGHT)
		call_refuse(call, ERR_LIMIT, "the requests in flight may hold at most %d MiB",
		            (int)(CALLS_MAX_WEIGHT / MIB));
	else if (!conn->ops->request)
		call_refuse(call, ERR_INVALID, "this side takes no requests");
	else
		conn->ops->request(conn->arg, call);
	return true;
}

bool call_read(struct call *call, const struct shape *shape, void *out)
{
	struct err err;

	if (message_read(call->frame.message, shape, out, &call->arena, &err))
		return true;
	call_fail(call, &err);
	return false;
}

void call_emit_numbered(struct call *call, struct message event, int64_t seq, int64_t time)
{
	send_or_drop(call->conn, (struct frame){FRAME_EVENT, call->frame.id, event, .seq = seq, .time = time});
}

void call_emit(struct call *call, struct message event)
{
	call_emit_numbered(call, event, 0, 0);
}

void call_reply(struct call *call, struct message response)
{
	struct err err;

	if (call->conn && !send_frame(call->conn, (struct frame){FRAME_RESPONSE, call->frame.id, response}, &err))
		send_failure(call->conn, call->frame.id, &err);
	free_call(call);
}

void call_fail(struct call *call, const struct err *err)
{
	send_failure(call->conn, call->frame.id, err);
	free_call(call);
}

void call_refuse(struct call *call, enum err_code code, const char *fmt, ...)
{
	OWNED(buf) struct buf text = {0};

	BUF_ADD_FORMATTED(&text, fmt);
	call_reply(call, MSG(failure, err_code_name(code), buf_text(&text)));
}

/* Our requests. */

static struct pending **find_pending(struct conn *conn, int64_t id)
{
	struct pending **link = &conn->pending;

	while (*link && (*link)->id != id)
		link = &(*link)->next;
	return link;
}

/* With neither a response nor an error, nobody is told. */
static void finish_pending(struct pending **link, struct frame *response, const struct err *err)
{
	OWNED(mem) struct pending *pending = *link;

	*link = pending->next;
	timer_free(pending->timer);
	if (pending->expect.done && (response || err))
		pending->expect.done(pending->expect.arg, response, err);
	free(pending->unsent);
}

static void on_pending_timer(void *arg)
{
	struct pending *pending = arg;
	struct err late = {ERR_TIMEOUT, "no answer came in time"};

	conn_cancel(pending->conn, pending->id);
	finish_pending(find_pending(pending->conn, pending->id), NULL, pending->unsent ? pending->unsent : &late);
}

int64_t conn_request(struct conn *conn, struct message message, struct expect expect)
{
	struct pending *pending = xalloc(sizeof(*pending));
	struct err err;

	*pending = (struct pending){conn, ++conn->last_id, expect, .next = conn->pending};
	conn->pending = pending;
	if (!send_frame(conn, (struct frame){FRAME_REQUEST, pending->id, message, expect.deadline_ms}, &err))
		pending->unsent = memcpy(xalloc(sizeof(err)), &err, sizeof(err));
	if (pending->unsent || expect.deadline_ms) {
		pending->timer = timer_new(conn->loop, on_pending_timer, pending);
		timer_set(pending->timer, pending->unsent ? 0 : expect.deadline_ms);
	}
	return pending->id;
}

void conn_cancel(struct conn *conn, int64_t id)
{
	if (*find_pending(conn, id))
		send_or_drop(conn, (struct frame){FRAME_CANCEL, id});
}

void conn_forget(struct conn *conn, int64_t id)
{
	struct pending **link = find_pending(conn, id);

	conn_cancel(conn, id);
	if (*link)
		finish_pending(link, NULL, NULL);
}

void conn_notify(struct conn *conn, struct message message)
{
	send_or_drop(conn, (struct frame){FRAME_EVENT, 0, message});
}

/* The connection itself. */

static void shut(struct conn *conn)
{
	write_outbox(conn);
	stream_free(conn->stream);
	conn->stream = NULL;
	timer_stop(conn->closer);
	conn->why.code = ERR_CLOSED;
	while (conn->calls) {
		struct call *call = conn->calls;

		detach_call(call);
		cancel_call(call);
	}
	while (conn->pending)
		finish_pending(&conn->pending, NULL, &conn->why);
}

static void on_closed(void *arg)
{
	struct conn *conn = arg;

	conn->callbacks++;
	shut(conn);
	if (!conn->freed && conn->ops->closed)
		conn->ops->closed(conn->arg, &conn->why);
	leave_callback(conn);
}

static void deliver(struct conn *conn, struct frame *frame)
{
	struct call *call = frame->kind == FRAME_CANCEL ? conn_find_call(conn, frame->id) : NULL;
	struct pending **link = find_pending(conn, frame->id);
	struct err err;

	if (call)
		cancel_call(call);
	else if (frame->kind == FRAME_RESPONSE && *link && frame_failed(frame, &err))
		finish_pending(link, NULL, &err);
	else if (frame->kind == FRAME_RESPONSE && *link)
		finish_pending(link, frame, NULL);
	else if (frame->kind == FRAME_EVENT && *link && (*link)->expect.event)
		(*link)->expect.event((*link)->expect.arg, frame);
	else if (frame->kind == FRAME_EVENT && !frame->id && conn->ops->event)
		conn->ops->event(conn->arg, frame);
}

static bool receive_frame(struct conn *conn, struct frame *frame, struct arena *arena, struct err *err)
{
	bool accepted = true;

	for (int i = 0; i < frame->handle_count; i++)
		frame->handles[i] = stream_take(conn->stream);
	if (frame->kind == FRAME_REQUEST)
		accepted = start_call(conn, frame, arena, err);
	else
		deliver(conn, frame);
	frame_close_handles(frame);
	return accepted;
}

static bool receive_frames(struct conn *conn, struct err *err)
{
	struct bytes unread = buf_bytes(&conn->inbox);

	while (conn->stream) {
		OWNED(arena) struct arena arena = {0};
		struct frame frame;
		enum frame_reading reading = frame_read(&unread, conn->max_frame, &arena, &frame, err);

		if (reading == FRAME_PARTIAL)
			break;
		if (reading == FRAME_BAD || !receive_frame(conn, &frame, &arena, err))
			return false;
	}
	buf_drop(&conn->inbox, conn->inbox.n - unread.n);
	if (!conn->inbox.n && conn->inbox.room > CONGESTED_BYTES)
		buf_release(&conn->inbox);
	return true;
}

static void on_data(void *arg, struct bytes bytes)
{
	struct conn *conn = arg;
	struct err err;

	conn->callbacks++;
	buf_add(&conn->inbox, bytes.at, bytes.n);
	if (!receive_frames(conn, &err)) {
		conn->why = err;
		on_closed(conn);
	}
	leave_callback(conn);
}

static void on_drained(void *arg)
{
	struct conn *conn = arg;
	int64_t waiting[CONN_MAX_CALLS];
	size_t count = 0;

	/* By ID, since a callback may answer any call. */
	for (const struct call *call = conn->calls; call; call = call->next)
		if (call->conn && call->on_drained)
			waiting[count++] = call->frame.id;
	conn->callbacks++;
	while (count--) {
		struct call *call = conn_find_call(conn, waiting[count]);

		if (call && call->on_drained)
			call->on_drained(call->arg);
	}
	if (conn->stream && conn->ops->drained)
		conn->ops->drained(conn->arg);
	leave_callback(conn);
}

struct conn *conn_new(struct loop *loop, os_handle channel, const struct conn_ops *ops, void *arg)
{
	static const struct stream_ops stream_ops = {on_data, on_drained, on_closed};
	static const struct conn_ops no_ops = {0};
	struct conn *conn = xalloc(sizeof(*conn));

	conn->loop = loop;
	conn->stream = stream_new(loop, channel, &stream_ops, conn);
	conn->ops = ops ? ops : &no_ops;
	conn->arg = arg;
	conn->closer = timer_new(loop, on_closed, conn);
	conn_trust(conn);
	return conn;
}

void conn_free(struct conn *conn)
{
	if (!conn || conn->freed)
		return;
	conn->freed = true;
	conn->callbacks++;
	shut(conn);
	leave_callback(conn);
}

void conn_distrust(struct conn *conn)
{
	conn->max_frame = FRAME_MAX_HELLO;
	err_set(&conn->why, ERR_CLOSED, "no hello came");
	timer_set(conn->closer, CONN_HELLO_MS);
}

void conn_trust(struct conn *conn)
{
	conn->max_frame = WIRE_MAX_BYTES;
	err_set(&conn->why, ERR_CLOSED, "the connection closed");
	timer_stop(conn->closer);
}

void conn_accept_handles(struct conn *conn)
{
	if (conn->stream)
		stream_accept_handles(conn->stream);
}

void conn_gather(struct conn *conn)
{
	conn->gatherer = timer_new(conn->loop, write_outbox, conn);
}

void conn_attach(struct conn *conn, os_handle handle)
{
	if (conn->attached_count == FRAME_MAX_HANDLES)
		die("too many handles for one frame");
	conn->attached[conn->attached_count++] = handle;
}

bool conn_congested(const struct conn *conn)
{
	return conn->stream && stream_backlog(conn->stream) > CONGESTED_BYTES;
}

void conn_pause(struct conn *conn, bool paused)
{
	if (conn->stream)
		stream_pause(conn->stream, paused);
}

struct loop *conn_loop(const struct conn *conn)
{
	return conn->loop;
}
