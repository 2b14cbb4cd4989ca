#include "journal/diff/compare.h"

#include <sodium.h>

/* xdiff takes some 200 bytes for each line, and at worst time that grows as their number to the power of 1.5. So it
 * sees this many lines of each text at once, and is asked no more once it has found this many changed. */
#define WINDOW (1 << 18)
#define PAIRS_TRIED 10000

static bool ends_line(struct bytes text, size_t next, enum charset charset, bool lone_cr)
{
	unsigned unit = charset_unit_at(charset, text.at + next - charset_unit_size(charset));

	return next == text.n || unit == '\n' ||
	       (lone_cr && unit == '\r' && charset_unit_at(charset, text.at + next) != '\n');
}

struct text_lines split_lines(struct bytes text, enum charset charset, bool lone_cr, struct arena *arena)
{
	struct text_lines lines = {text.at ? text.at : ""};
	size_t unit = charset_unit_size(charset), count = 0;

	for (size_t next = unit; next <= text.n; next += unit)
		count += ends_line(text, next, charset, lone_cr);
	lines.starts = arena_alloc(arena, (count + 1) * sizeof(*lines.starts));
	for (size_t next = unit; next <= text.n; next += unit)
		if (ends_line(text, next, charset, lone_cr))
			lines.starts[++lines.n] = (uint32_t)next;
	return lines;
}

/* xdiff gets a keyed hash in place of each line: it knows only LF, and its own hash is easily made to collide. */
static void add_hashes(struct buf *out, const struct text_lines *lines, int start, int end, const unsigned char *key)
{
	for (int i = start; i < end; i++) {
		struct bytes line = line_at(lines, i);
		unsigned char hash[crypto_shorthash_BYTES];
		char hex[2 * sizeof(hash) + 1];

		crypto_shorthash(hash, (const unsigned char *)line.at, line.n, key);
		sodium_bin2hex(hex, sizeof(hex), hash, sizeof(hash));
		hex[sizeof(hex) - 1] = '\n';
		buf_add(out, hex, sizeof(hex));
	}
}

/* Returns how many lines changed. */
static int compare_window(const struct text_lines *old, const struct text_lines *new, struct hunk window,
                          struct arena *arena, struct hunks *hunks)
{
	OWNED(buf) struct buf a = {0}, b = {0};
	unsigned char key[crypto_shorthash_KEYBYTES];
	size_t first = hunks->n;
	int changed = 0;

	crypto_shorthash_keygen(key);
	add_hashes(&a, old, window.start, window.end, key);
	add_hashes(&b, new, window.from, window.to, key);
	xdiff_hunks(buf_bytes(&a), buf_bytes(&b), arena, hunks);
	for (size_t i = first; i < hunks->n; i++) {
		struct hunk at = hunks->at[i];

		changed += at.end - at.start + at.to - at.from;
		hunks->at[i] = (struct hunk){window.start + at.start, window.start + at.end, window.from + at.from,
		                             window.from + at.to};
	}
	return changed;
}

/* Equal lines at the end stay if they fit, so that xdiff can move a hunk down among them as git does. */
static struct hunk trimmed(const struct text_lines *old, const struct text_lines *new, struct hunk left)
{
	while (left.start < left.end && left.from < left.to &&
	       bytes_eq(line_at(old, left.start), line_at(new, left.from)))
		left.start++, left.from++;
	while (left.start < left.end && left.from < left.to &&
	       (left.end - left.start > WINDOW || left.to - left.from > WINDOW) &&
	       bytes_eq(line_at(old, left.end - 1), line_at(new, left.to - 1)))
		left.end--, left.to--;
	return left;
}

static int window_end(int start, int end)
{
	return end - start > WINDOW ? start + WINDOW : end;
}

static struct hunks find_hunks(const struct text_lines *old, const struct text_lines *new, struct arena *arena)
{
	struct hunk left = trimmed(old, new, (struct hunk){0, old->n, 0, new->n});
	struct hunks hunks = {0};

	for (int changed = 0; changed < WINDOW && left.start < left.end && left.from < left.to;) {
		struct hunk window = {left.start, window_end(left.start, left.end), left.from,
		                      window_end(left.from, left.to)};

		changed += compare_window(old, new, window, arena, &hunks);
		if (window.end == left.end && window.to == left.to)
			return hunks;
		left.start = window.end;
		left.from = window.to;

		/* A hunk at the window's edge may be only the lines that the other text has beyond it. */
		struct hunk *last = hunks.n ? &hunks.at[hunks.n - 1] : NULL;

		if (last && last->end == window.end && last->to == window.to) {
			left.start = last->start;
			left.from = last->from;
			hunks.n--;
		}
		left = trimmed(old, new, left);
	}
	if (left.start < left.end || left.from < left.to)
		*LIST_PUSH(arena, hunks) = left;
	return hunks;
}

/* The change as one hunk, less the lines that both texts begin and end with. */
static struct hunk outline(const struct text_lines *old, const struct text_lines *new)
{
	struct hunk all = trimmed(old, new, (struct hunk){0, old->n, 0, new->n});

	while (all.start < all.end && all.from < all.to &&
	       bytes_eq(line_at(old, all.end - 1), line_at(new, all.to - 1)))
		all.end--, all.to--;
	return all;
}

/* Most edits keep no line between their first and their last, and leave xdiff nothing to find. */
static bool may_keep_a_line(const struct text_lines *old, const struct text_lines *new, struct hunk hunk)
{
	if ((int64_t)(hunk.end - hunk.start) * (hunk.to - hunk.from) > PAIRS_TRIED)
		return true;
	for (int a = hunk.start; a < hunk.end; a++)
		for (int b = hunk.from; b < hunk.to; b++)
			if (bytes_eq(line_at(old, a), line_at(new, b)))
				return true;
	return false;
}

static bool all_else_is_equal(const struct text_lines *old, const struct text_lines *new, struct hunks hunks)
{
	struct hunk last = {0};

	FOR_EACH (hunk, hunks) {
		if (!bytes_eq(lines_between(old, last.end, hunk->start), lines_between(new, last.to, hunk->from)))
			return false;
		last = *hunk;
	}
	return bytes_eq(lines_between(old, last.end, old->n), lines_between(new, last.to, new->n));
}

struct hunks compare_lines(const struct text_lines *old, const struct text_lines *new, struct arena *arena)
{
	struct hunk all = outline(old, new);
	struct hunks hunks = may_keep_a_line(old, new, all) ? find_hunks(old, new, arena) : (struct hunks){0};

	if (!all_else_is_equal(old, new, hunks)) {
		hunks.n = 0;
		*LIST_PUSH(arena, hunks) = all;
	}
	return hunks;
}
