/* What a program wrote for a terminal, split anywhere, as plain text: with no escape sequences, LF for CRLF, and only
 * the last form of a line that was written anew. Pure, and bounded in memory. */
#pragma once

#include "common/buf.h"
#include "common/escape.h"

#define PLAIN_LINE_MAX (8 * KIB) /* what lies further back in a line can no longer be written anew */

/* `{0}` is the start. */
struct plain {
	struct buf line;  /* the unfinished one, which is held back */
	struct buf frame; /* what it was at its last carriage return; empty if it has had none */

	size_t rewrites; /* of a line after a carriage return */
	bool has_lines;  /* one has ended */

	size_t cursor; /* in `line`; the next text takes the place of all from here on */
	bool sealed;   /* it has a record separator, so it is a message to a program, and is not written anew */
	bool coloured; /* the last thing was a change of colour */
	enum escape_state state;
	unsigned number; /* of the control sequence under way */
};

/* Appends the lines that are finished. */
void plain_add(struct plain *plain, struct bytes bytes, struct buf *out);

/* Appends the unfinished line. More may follow. */
void plain_flush(struct plain *plain, struct buf *out);
void plain_release(struct plain *plain);

/* All three, for a whole text. */
void plain_text(struct bytes text, struct buf *out);
