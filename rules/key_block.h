/* Finds the lines of private keys by their form: PEM, OpenSSH, PGP, PuTTY and age. They may be numbered, quoted or
 * escaped, as in a diff, in grep's output or in JSON. Pure, and linear in the text. */
#pragma once

#include "common/buf.h"
#include "rules/matcher.h"

/* `{0}` is the start of a text. */
struct key_scan {
	size_t at;     /* what has been looked at */
	size_t word;   /* where the word began that is not yet judged; `at` if there is none */
	size_t opened; /* where the first line of the latest block was recognised */
	bool inside, keyed;
	int idle_lines, idle_bytes; /* since the block last showed a sign of life */
};

/* The next line of a key, less what surrounds it. `text` may have grown since the last call, unless it was `whole`. */
bool key_next(struct key_scan *scan, struct bytes text, bool whole, struct stretch *line);

/* Masks a text that arrives in pieces. It holds back only an unfinished word inside a block. */
struct key_filter {
	struct key_scan scan;
	struct buf text;
};

void key_filter_add(struct key_filter *filter, struct bytes piece, bool last, struct buf *out);
struct bytes key_filter_held(const struct key_filter *filter);
void key_filter_release(struct key_filter *filter);
