/* The JSON of a request. */
#pragma once

#include "brain/providers/provider.h"

/* Writing a whole conversation out at each step would cost more than the rest of the step, so the last request's JSON
 * is kept and extended. Its list of messages is written as the last member, so that it can be reopened. */
struct request_body {
	struct buf text;
	size_t covered; /* how many stored messages it holds */
};

/* The prompt's dialogue is of the messages past those covered. */
void request_body_extend(struct request_body *body, const struct provider *provider, struct prompt prompt);
void request_body_release(struct request_body *body);
