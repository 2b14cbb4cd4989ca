/* Output that others wrote, split anywhere, made safe for a terminal: escape sequences are taken out,
 * and other controls are spelled as by text_visible. Pure. */
#pragma once

#include "common/buf.h"
#include "common/escape.h"

/* `{0}` is the start. */
struct scrub {
	bool keeps_returns; /* a carriage return passes, for progress bars; otherwise it is dropped */
	enum escape_state state;
	char partial[4]; /* the start of a character */
	size_t partial_length;
};

void scrub_feed(struct scrub *scrub, struct bytes bytes, struct buf *out);
void scrub_finish(struct scrub *scrub, struct buf *out);

/* For text bound for a file or a pipe, which may yet be shown: spells only controls and the two direction
 * overrides, and so keeps the marks that right-to-left text is written with. */
void scrub_controls(struct buf *out, struct bytes text);
