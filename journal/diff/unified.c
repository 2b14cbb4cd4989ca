/* The hunks of a unified diff. Pure. */
#include "journal/diff/compare.h"

#define CONTEXT 3

static void add_lines(struct buf *out, char sign, const struct text_lines *lines, int start, int end)
{
	for (int i = start; i < end; i++) {
		struct bytes line = line_at(lines, i);

		buf_add(out, &sign, 1);
		buf_add(out, line.at, line.n);
		if (line.at[line.n - 1] != '\n')
			buf_puts(out, "\n\\ No newline at end of file\n");
	}
}

static void add_span(struct buf *out, const char *sign, int start, int end)
{
	buf_printf(out, "%s%d", sign, start + (end > start));
	if (end - start != 1)
		buf_printf(out, ",%d", end - start);
}

static int at_most_context(int n)
{
	return n < CONTEXT ? n : CONTEXT;
}

static void add_group(struct buf *out, const struct text_lines *old, const struct text_lines *new,
                      const struct hunk *first, const struct hunk *last)
{
	int above = at_most_context(first->start), below = at_most_context(old->n - last->end);

	add_span(out, "@@ -", first->start - above, last->end + below);
	add_span(out, " +", first->from - above, last->to + below);
	buf_puts(out, " @@\n");
	for (const struct hunk *hunk = first; hunk <= last; hunk++) {
		add_lines(out, ' ', old, hunk == first ? hunk->start - above : hunk[-1].end, hunk->start);
		add_lines(out, '-', old, hunk->start, hunk->end);
		add_lines(out, '+', new, hunk->from, hunk->to);
	}
	add_lines(out, ' ', old, last->end, last->end + below);
}

void unified_add(const struct text_lines *old, const struct text_lines *new, struct hunks hunks, struct buf *out)
{
	for (size_t first = 0, last = 0; last < hunks.n; last++)
		if (last + 1 == hunks.n || hunks.at[last + 1].start - hunks.at[last].end > 2 * CONTEXT) {
			add_group(out, old, new, &hunks.at[first], &hunks.at[last]);
			first = last + 1;
		}
}

void unified_hunks(struct bytes before, struct bytes after, struct buf *out)
{
	OWNED(arena) struct arena arena = {0};
	struct text_lines old = split_lines(before, CHARSET_UTF8, false, &arena);
	struct text_lines new = split_lines(after, CHARSET_UTF8, false, &arena);

	unified_add(&old, &new, compare_lines(&old, &new, &arena), out);
}
