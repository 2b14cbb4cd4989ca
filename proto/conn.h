/* A connection: many requests in flight in both directions, each with its events and one response.
 * Callbacks run only from the loop, or from conn_free; any of them may free the connection. */
#pragma once

#include "common/os/stream.h"
#include "proto/frame.h"

#define CONN_HELLO_MS 5000
#define CONN_MAX_CALLS 1024 /* unanswered requests from the peer */

struct conn;

/* A request from the peer. Answer it exactly once, which frees it, even after it was cancelled or
 * its connection closed. The frame, and all in `arena`, live until then. */
struct call {
	struct conn *conn; /* NULL once nobody waits for the answer */
	struct frame frame;
	struct arena arena;
	bool cancelled;

	/* Optional, set by the handler; runs once, on a cancel, the deadline or a closed connection. */
	loop_fn *on_cancel;
	loop_fn *on_drained; /* optional; runs each time the connection has room again */
	void *arg;

	struct conn *host; /* whose limits it counts against, even past its deadline */
	struct timer *deadline;
	struct call *next;
};

/* All are optional. A frame that is passed to a callback lives until it returns. */
struct conn_ops {
	void (*request)(void *arg, struct call *call);
	void (*event)(void *arg, struct frame *event); /* one with ID 0 */
	void (*drained)(void *arg);
	void (*closed)(void *arg, const struct err *why); /* the last callback; now call conn_free */
};

/* How a request of ours is followed up. `done` runs exactly once, with a response or an error. */
struct expect {
	void (*done)(void *arg, struct frame *response, const struct err *err);
	void (*event)(void *arg, struct frame *event);
	void *arg;
	int64_t deadline_ms; /* 0: none */
};

/* Takes ownership of the channel. Freeing cancels the peer's calls and fails ours with ERR_CLOSED. */
struct conn *conn_new(struct loop *loop, os_handle channel, const struct conn_ops *ops, void *arg);
void conn_free(struct conn *conn);
struct loop *conn_loop(const struct conn *conn);

/* Until conn_trust, a frame is at most FRAME_MAX_HELLO bytes, and CONN_HELLO_MS closes the connection. */
void conn_distrust(struct conn *conn);
void conn_trust(struct conn *conn);

/* Handles that the peer sends are closed unless this was called. */
void conn_accept_handles(struct conn *conn);

/* Sends the handle with the next frame, and takes ownership of it. */
void conn_attach(struct conn *conn, os_handle handle);

int64_t conn_request(struct conn *conn, struct message message, struct expect expect); /* its ID */
void conn_cancel(struct conn *conn, int64_t id); /* asks the peer to stop; `done` still runs */
void conn_forget(struct conn *conn, int64_t id); /* cancels, and no callback runs */
void conn_notify(struct conn *conn, struct message message);

/* From now on a small event waits for the loop's next round, so that a burst of them is one write. Any other frame
 * takes those before it along at once. Not for a program that blocks after it sends. */
void conn_gather(struct conn *conn);

/* Back-pressure: a source of bulk data stops while this holds, and goes on at `drained`. */
bool conn_congested(const struct conn *conn);
void conn_pause(struct conn *conn, bool paused); /* stops reading */

/* Runs the loop until the response, and reads it into `out` (both NULL: any response will do).
 * For programs that wait; never from a callback. */
#define CONN_CALL(conn, message, type, out, arena, err) \
	conn_call(conn, message, type##_shape(), (struct type *){out}, arena, err)
bool conn_call(struct conn *conn, struct message message, const struct shape *shape, void *out, struct arena *arena,
               struct err *err);

/* The peer's unanswered request with this ID, or NULL. */
struct call *conn_find_call(const struct conn *conn, int64_t id);

/* Reads the request into the call's arena. If it is malformed, fails the call and returns false. */
#define CALL_READ(call, type, out) call_read(call, type##_shape(), (struct type *){out})
bool call_read(struct call *call, const struct shape *shape, void *out);

void call_emit(struct call *call, struct message event);
void call_emit_numbered(struct call *call, struct message event, int64_t seq, int64_t time);
void call_reply(struct call *call, struct message response);
void call_fail(struct call *call, const struct err *err);
void call_refuse(struct call *call, enum err_code code, const char *fmt, ...) PRINTF(3, 4);
