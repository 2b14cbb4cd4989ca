/* One try at one endpoint: a streaming POST goes out, and a whole reply or a fault comes back. */
#pragma once

#include "brain/providers/reader.h"
#include "common/os/multi.h"
#include "proto/conn.h"

/* libcurl on the loop, over sockets that hands connects. Connections are kept for reuse. */
struct http {
	struct loop *loop;
	struct conn *hands;
	struct multi *multi; /* the owner frees it, after its attempts */
};

struct http http_open(struct loop *loop, struct conn *hands);

/* Set the first members, and those of `reader`, and zero the rest. */
struct model_attempt {
	const struct http *http;
	struct dial dial;
	loop_fn *done; /* runs once, from the loop; the draft then is whole or has a fault */
	void *arg;
	int64_t stall_ms; /* 0: no limit */
	struct reader reader;

	CURL *easy; /* NULL until it starts */
	struct curl_slist *headers, *names;
	char error[CURL_ERROR_SIZE];
	struct timer *silence;
	struct buf refusal;
	struct advice advice;

	os_handle socket; /* connected, and not yet libcurl's */
	bool wants_socket;
	int dials;
	int64_t dialing; /* the request's ID, or 0 */
};

/* The body and the dial's token are borrowed until attempt_release, which cancels. */
void attempt_start(struct model_attempt *attempt, const struct endpoint *endpoint, struct bytes body);
void attempt_release(struct model_attempt *attempt);
