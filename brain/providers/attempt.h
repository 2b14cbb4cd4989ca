/* One try at one endpoint: a streaming POST goes out, and a whole reply or a fault comes back. */
#pragma once

#include "brain/providers/reader.h"
#include "brain/providers/transfer.h"

/* Set the first members, those of `reader`, and the transfer's `http` and `dial`, and zero the rest. */
struct model_attempt {
	loop_fn *done; /* runs once, from the loop; the draft then is whole or has a fault */
	void *arg;
	int64_t stall_ms; /* 0: no limit */
	struct reader reader;
	struct transfer transfer;
};

/* The body is borrowed until attempt_release, which cancels. */
void attempt_start(struct model_attempt *attempt, const struct endpoint *endpoint, const struct http_request *request);
void attempt_release(struct model_attempt *attempt);
