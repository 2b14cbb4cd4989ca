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

	/* For plain_may_have_lost. */
	size_t rewrites, line_rewrites; /* after a bare carriage return: in all, and of this line */
	bool unlike, erased_unlike;     /* this line's first began otherwise than it; and so did some line's only one */
	bool has_lines;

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
/* Whether, since it was last asked, carriage returns have erased what looked like data rather than a progress bar: as
 * from a field at the end of a CRLF line, or a file from an old Mac. */
bool plain_may_have_lost(struct plain *plain, bool ended);

void plain_release(struct plain *plain);

/* All three, for a whole text. */
void plain_text(struct bytes text, struct buf *out);
