/* Server-sent events, and streams of one value a line, from bytes that are split anywhere. */
#pragma once

#include "common/buf.h"
#include "common/err.h"

#define SSE_MAX_EVENT (16 * MIB)

struct sse_event {
	const char *name;  /* "" if it has none */
	const char *id;    /* the latest in the stream, or "" */
	struct bytes data; /* a NUL follows it */
};

/* Returning false, with `err` set, stops the feed. */
typedef bool sse_fn(void *arg, const struct sse_event *event, struct err *err);

/* Set the first members and zero the rest. */
struct sse {
	sse_fn *event;
	void *arg;
	bool bare_lines; /* each line that is not blank is an event's data */

	int64_t retry_ms; /* how long the stream last said to wait before connecting again, or 0 */
	struct buf line, name, id, data;
	bool begun, after_cr;
};

/* ERR_LIMIT once an event is over SSE_MAX_EVENT bytes. */
bool sse_feed(struct sse *sse, struct bytes bytes, struct err *err);

/* Delivers a last event that no blank line ended. Lax servers do that, but it may also have been cut short. */
bool sse_finish(struct sse *sse, struct err *err);
void sse_release(struct sse *sse);
