/* A request's JSON. Writing a whole conversation out at each step would cost more than the rest of the step, so the
 * last request is kept and extended. Pure. */
#pragma once

#include "brain/providers/provider.h"

/* `{0}` is empty. */
struct request_body {
	struct buf text;
	size_t covered; /* how many stored messages it holds */
	bool has_images, has_reasoning;
};

/* Empties it unless `messages`, which begin with those that it holds, can be written apart from them. */
void request_body_check(struct request_body *body, json_t *messages);

/* The prompt's dialogue is of the messages past those covered. */
void request_body_extend(struct request_body *body, const struct provider *provider, struct prompt prompt);
void request_body_release(struct request_body *body);
