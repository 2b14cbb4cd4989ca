/* A model's text as it streams in. Each block is laid out once it is whole, so the result does not
 * depend on how the text was split, and the work grows only with its length. Pure. */
#pragma once

#include "cli/terminal/palette.h"
#include "cli/terminal/scrub.h"

/* Set the first two members and zero the rest. */
struct prose {
	const struct palette *palette;
	size_t columns; /* 0: the text is not laid out, only made safe */

	struct scrub scrub;
	struct buf line, block;
	char fence; /* of the code block that is open */
	size_t fence_length;
	bool fence_in_block; /* it is indented, so it belongs to a list item */
	bool after_blank, wants_gap, begun;
};

/* Both append the lines that are final. */
void prose_feed(struct prose *prose, struct bytes text, struct buf *out);
void prose_finish(struct prose *prose, struct buf *out);

/* Appends the rest, as it would look if it ended here. */
void prose_preview(const struct prose *prose, struct buf *out);

/* Forgets the rest, and is ready for a new text. */
void prose_release(struct prose *prose);
