/* One try at one endpoint: a request goes out, and a whole reply or a fault comes back. */
#pragma once

#include "brain/providers/http.h"
#include "brain/providers/reader.h"

/* Set the first members, and those of `reader`, and zero the rest. */
struct model_attempt {
	loop_fn *done; /* runs once, from the loop; the draft then is whole or has a fault */
	void *arg;
	int64_t stall_ms; /* 0: no limit */
	struct reader reader;

	struct transfer *transfer;
	struct timer *silence;
	struct buf refusal;
	struct advice advice;
};

/* The endpoint, the body and the dial's token are borrowed until attempt_release. */
void attempt_start(struct model_attempt *attempt, struct loop *loop, struct http *http, const struct endpoint *endpoint,
                   struct bytes body, struct dial dial);
void attempt_release(struct model_attempt *attempt);
