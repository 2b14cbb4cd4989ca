/* An input of several texts, with a '|' between them. */
#pragma once

#include "common/base.h"

static inline struct bytes take_part(struct bytes *rest)
{
	const char *bar = memchr(rest->at, '|', rest->n);
	struct bytes part = {rest->at, bar ? (size_t)(bar - rest->at) : 0};

	if (bar)
		*rest = (struct bytes){bar + 1, rest->n - part.n - 1};
	return part;
}
