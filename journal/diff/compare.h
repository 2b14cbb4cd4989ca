/* A text as lines, and which of them differ between two texts. Pure. */
#pragma once

#include "common/os/encoding.h"
#include "journal/diff/xdiff.h"

struct text_lines {
	const char *text;
	uint32_t *starts; /* and one more, for the end */
	int n;
};

/* Borrows `text`. A line ends after LF, and with `lone_cr` also after a CR that no LF follows. */
struct text_lines split_lines(struct bytes text, enum charset charset, bool lone_cr, struct arena *arena);

static inline struct bytes lines_between(const struct text_lines *lines, int start, int end)
{
	return (struct bytes){lines->text + lines->starts[start], lines->starts[end] - lines->starts[start]};
}

static inline struct bytes line_at(const struct text_lines *lines, int index)
{
	return lines_between(lines, index, index + 1);
}

/* The hunks in order, with an unchanged line between any two. Time and memory are bounded: where the shortest diff
 * would cost too much, a longer one is given. */
struct hunks compare_lines(const struct text_lines *old, const struct text_lines *new, struct arena *arena);

/* Appends the hunks of a unified diff, or nothing if the texts are equal. */
void unified_hunks(struct bytes before, struct bytes after, struct buf *out);

/* The same, for hunks that have been found. */
void unified_add(const struct text_lines *old, const struct text_lines *new, struct hunks hunks, struct buf *out);
