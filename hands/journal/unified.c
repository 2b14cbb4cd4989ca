/* Myers, "An O(ND) Difference Algorithm and Its Variations", in its linear-space form. */
#include "hands/journal/unified.h"

#include <sodium.h>

#include "common/arena.h"
#include "hands/journal/table.h"

#define CONTEXT 3
#define EFFORT_BASE 20000000
#define EFFORT_PER_LINE 200

struct side {
	struct bytes *lines;
	bool *changed;
	int count;

	/* The lines that the other side has too: a number for each text, and the line's index. */
	int64_t *kinds;
	int *indexes;
	int shared;
};

struct search {
	struct side *a, *b;
	int *forward, *backward; /* the furthest x on each diagonal */
	int64_t effort;
};

struct range {
	int a_start, a_end, b_start, b_end;
};

static void split_lines(struct bytes text, struct side *side, struct arena *arena)
{
	size_t most = 1;

	for (size_t i = 0; i < text.n; i++)
		most += text.at[i] == '\n';
	side->lines = arena_alloc(arena, most * sizeof(*side->lines));
	side->changed = arena_alloc(arena, most + 1);
	side->kinds = arena_alloc(arena, most * sizeof(*side->kinds));
	side->indexes = arena_alloc(arena, most * sizeof(*side->indexes));
	while (text.n) {
		const char *end = memchr(text.at, '\n', text.n);
		size_t n = end ? (size_t)(end - text.at) + 1 : text.n;

		side->lines[side->count++] = (struct bytes){text.at, n};
		text = (struct bytes){text.at + n, text.n - n};
	}
}

/* The key is random, so two texts cannot be made to share a number. */
static void number_lines(struct side *side, const unsigned char *key, struct table *present)
{
	for (int i = 0; i < side->count; i++) {
		crypto_shorthash((unsigned char *)&side->kinds[i], (const unsigned char *)side->lines[i].at,
		                 side->lines[i].n, key);
		table_set_number(present, side->kinds[i], 1);
	}
}

/* A line that the other side lacks is changed for certain, and need not slow the search. */
static void keep_shared(struct side *side, const struct table *other)
{
	for (int i = 0; i < side->count; i++) {
		if ((side->changed[i] = !table_number(other, side->kinds[i])))
			continue;
		side->kinds[side->shared] = side->kinds[i];
		side->indexes[side->shared++] = i;
	}
}

/* One step along diagonal k, from the start of the range or, with a `direction` of -1, from its end. */
static int advance(struct search *search, struct range range, int direction, int d, int k)
{
	int *furthest = direction > 0 ? search->forward : search->backward;
	const int64_t *a = search->a->kinds + (direction > 0 ? range.a_start : range.a_end - 1);
	const int64_t *b = search->b->kinds + (direction > 0 ? range.b_start : range.b_end - 1);
	ptrdiff_t x = k == -d || (k != d && furthest[k - 1] < furthest[k + 1]) ? furthest[k + 1] : furthest[k - 1] + 1;
	ptrdiff_t start = x;

	while (x < range.a_end - range.a_start && x - k < range.b_end - range.b_start &&
	       a[x * direction] == b[(x - k) * direction])
		x++;
	search->effort -= 1 + x - start;
	return furthest[k] = (int)x;
}

/* A point on a shortest path, where the searches from both ends meet. False if that takes too long. */
static bool find_middle(struct search *search, struct range range, int *x, int *y)
{
	int n = range.a_end - range.a_start, m = range.b_end - range.b_start, delta = n - m;

	search->forward[1] = search->backward[1] = 0;
	for (int d = 0; search->effort > 0; d++) {
		for (int k = -d; k <= d; k += 2) {
			*x = advance(search, range, 1, d, k);
			*y = *x - k;
			if (delta % 2 && abs(delta - k) < d && *x + search->backward[delta - k] >= n)
				return true;
		}
		for (int k = -d; k <= d; k += 2) {
			*x = n - advance(search, range, -1, d, k);
			*y = *x - (delta - k);
			if (delta % 2 == 0 && abs(delta - k) <= d && search->forward[delta - k] >= *x)
				return true;
		}
	}
	return false;
}

static void mark(struct side *side, int start, int end)
{
	for (; start < end; start++)
		side->changed[side->indexes[start]] = true;
}

static void compare(struct search *search, struct range range)
{
	const int64_t *a = search->a->kinds, *b = search->b->kinds;
	int x, y;

	while (range.a_start < range.a_end && range.b_start < range.b_end && a[range.a_start] == b[range.b_start])
		range.a_start++, range.b_start++;
	while (range.a_start < range.a_end && range.b_start < range.b_end && a[range.a_end - 1] == b[range.b_end - 1])
		range.a_end--, range.b_end--;
	if (range.a_start == range.a_end || range.b_start == range.b_end || !find_middle(search, range, &x, &y)) {
		mark(search->a, range.a_start, range.a_end);
		mark(search->b, range.b_start, range.b_end);
		return;
	}
	compare(search, (struct range){range.a_start, range.a_start + x, range.b_start, range.b_start + y});
	compare(search, (struct range){range.a_start + x, range.a_end, range.b_start + y, range.b_end});
}

static void mark_changes(struct side *a, struct side *b, struct arena *arena)
{
	OWNED(table) struct table in_a = {0};
	OWNED(table) struct table in_b = {0};
	unsigned char key[crypto_shorthash_KEYBYTES];

	randombytes_buf(key, sizeof(key));
	number_lines(a, key, &in_a);
	number_lines(b, key, &in_b);
	keep_shared(a, &in_b);
	keep_shared(b, &in_a);

	size_t reach = ((size_t)a->shared + (size_t)b->shared) / 2 + 3;
	int *forward = arena_alloc(arena, 2 * reach * sizeof(int)),
	    *backward = arena_alloc(arena, 2 * reach * sizeof(int));
	struct search search = {a, b, forward + reach, backward + reach,
	                        EFFORT_BASE + EFFORT_PER_LINE * (int64_t)reach};

	compare(&search, (struct range){0, a->shared, 0, b->shared});
}

static void add_line(struct buf *out, char sign, struct bytes line)
{
	buf_add(out, &sign, 1);
	buf_add(out, line.at, line.n);
	if (line.at[line.n - 1] != '\n')
		buf_puts(out, "\n\\ No newline at end of file\n");
}

static void add_span(struct buf *out, const char *sign, int start, int end)
{
	buf_printf(out, "%s%d", sign, start + (end > start));
	if (end - start != 1)
		buf_printf(out, ",%d", end - start);
}

static void add_hunk(struct buf *out, const struct side *a, const struct side *b, struct range hunk)
{
	add_span(out, "@@ -", hunk.a_start, hunk.a_end);
	add_span(out, " +", hunk.b_start, hunk.b_end);
	buf_puts(out, " @@\n");
	for (int i = hunk.a_start, j = hunk.b_start; i < hunk.a_end || j < hunk.b_end;) {
		if (a->changed[i]) {
			add_line(out, '-', a->lines[i++]);
		} else if (b->changed[j]) {
			add_line(out, '+', b->lines[j++]);
		} else {
			add_line(out, ' ', a->lines[i++]);
			j++;
		}
	}
}

static int count_common(const struct side *a, const struct side *b, int i, int j)
{
	int n = 0;

	while (i + n < a->count && j + n < b->count && !a->changed[i + n] && !b->changed[j + n])
		n++;
	return n;
}

static int at_most_context(int n)
{
	return n < CONTEXT ? n : CONTEXT;
}

static void add_hunks(struct buf *out, const struct side *a, const struct side *b)
{
	int common = count_common(a, b, 0, 0), i = common, j = common;

	while (i < a->count || j < b->count) {
		struct range hunk = {.a_start = i - at_most_context(common), .b_start = j - at_most_context(common)};

		do {
			while (a->changed[i])
				i++;
			while (b->changed[j])
				j++;
			common = count_common(a, b, i, j);
			hunk.a_end = i + at_most_context(common);
			hunk.b_end = j + at_most_context(common);
			i += common;
			j += common;
		} while (common <= 2 * CONTEXT && (i < a->count || j < b->count));
		add_hunk(out, a, b, hunk);
	}
}

void unified_hunks(struct bytes before, struct bytes after, struct buf *out)
{
	OWNED(arena) struct arena arena = {0};
	struct side a = {0}, b = {0};

	split_lines(before, &a, &arena);
	split_lines(after, &b, &arena);
	mark_changes(&a, &b, &arena);
	add_hunks(out, &a, &b);
}
