/* Fitting text to columns. The text is safe, but for our own colour sequences, which take no room. Pure. */
#pragma once

#include "common/buf.h"

/* What is shown as one character, or else one colour sequence. */
struct glyph {
	struct bytes bytes;
	size_t width;
};

/* Take the first glyph, or the first line and its end, off text that is not empty. */
struct glyph layout_take_glyph(struct bytes *rest);
struct bytes layout_take_line(struct bytes *rest);

size_t layout_width(struct bytes line);

/* The last `count` lines. */
struct bytes layout_tail(struct bytes text, size_t count);

/* Appends one line, cut to `columns` with an ellipsis. Tabs become spaces. */
void layout_clip(struct buf *out, struct bytes line, size_t columns);

/* Appends whole lines, broken between words; the first starts with `first` and the others with `rest`.
 * A colour ends with each line and goes on in the next. */
void layout_wrap(struct buf *out, struct bytes text, const char *first, const char *rest, size_t columns);
