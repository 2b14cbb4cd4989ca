/* Finds many values in a text at once (Aho and Corasick). The time is linear whatever the values
 * are, which matters since a model can choose both them and the text. */
#pragma once

#include "common/base.h"

struct matcher;

struct stretch {
	size_t start, end;
	size_t from; /* of a match: where its lead starts */
};

struct matches {
	struct stretch *at; /* in order; those that overlap are joined */
	size_t n, room;
};

struct matcher *matcher_new(void);
void matcher_free(struct matcher *matcher);

/* Whether it is new. Its first `lead` bytes must be there, and are no part of the match. One whose rest is shorter than
 * SECRET_MASKED_FROM is ignored. */
bool matcher_add(struct matcher *matcher, struct bytes value, size_t lead);

size_t matcher_longest(const struct matcher *matcher);

struct matches matcher_scan(struct matcher *matcher, struct bytes text);
void matches_release(struct matches *matches);
