/* xdiff's own merge refuses changes to neighbouring lines, so this composes its hunks. The byte order mark and the
 * last line's end are merged apart from the lines, or a line added at either end would change its neighbour. */
#include "confined/undo/merge.h"

#include "confined/undo/patch.h"
#include "journal/diff/compare.h"

struct side {
	struct bytes mark, body;
	bool open;               /* its last line has no end */
	struct text_lines lines; /* with that end supplied */
};

/* Among repeated lines, the lines that a hunk adds or drops could as well be `up` lines higher or `down` lower. */
struct edit {
	struct hunk at;
	const struct side *side;
	int up, down;
};

struct edits {
	struct edit *at;
	size_t n;
};

struct merge {
	struct arena *arena;
	enum charset charset;
	struct side base, ours, theirs;
};

static bool read_side(struct bytes text, enum charset charset, struct side *side)
{
	struct encoding encoding = encoding_of(text);
	size_t unit = charset_unit_size(charset);

	if (encoding.charset != charset || text.n > PATCH_MAX_BYTES || text.n % unit)
		return false;
	for (size_t i = 0; i < text.n; i += unit)
		if (!charset_unit_at(charset, text.at + i))
			return false;
	side->mark = (struct bytes){text.at ? text.at : "", encoding.bom};
	side->body = (struct bytes){side->mark.at + encoding.bom, text.n - encoding.bom};
	return true;
}

static bool ends_in(enum charset charset, struct bytes text, char c)
{
	return text.n && charset_unit_at(charset, text.at + text.n - charset_unit_size(charset)) == (unsigned)c;
}

/* The LF, CR or CRLF that `text` ends in, or nothing. */
static struct bytes line_end(enum charset charset, struct bytes text)
{
	size_t unit = charset_unit_size(charset), n = ends_in(charset, text, '\n') ? unit : 0;

	n += ends_in(charset, (struct bytes){text.at, text.n - n}, '\r') ? unit : 0;
	return (struct bytes){text.at + text.n - n, n};
}

static struct bytes usual_line_end(const struct merge *merge)
{
	const struct bytes texts[] = {merge->ours.body, merge->theirs.body, merge->base.body};
	size_t unit = charset_unit_size(merge->charset);

	for (size_t i = 0; i < countof(texts); i++)
		for (struct bytes text = texts[i]; text.n; text.n -= unit)
			if (line_end(merge->charset, text).n)
				return line_end(merge->charset, text);
	return (struct bytes){merge->charset == CHARSET_UTF16BE ? "\0\n" : "\n\0", unit};
}

static void split_side(const struct merge *merge, struct bytes end, struct side *side)
{
	struct bytes text = side->body;

	side->open = text.n && !line_end(merge->charset, text).n;
	if (side->open) {
		char *closed = arena_alloc(merge->arena, text.n + end.n);

		memcpy(closed, text.at, text.n);
		memcpy(closed + text.n, end.at, end.n);
		text = (struct bytes){closed, text.n + end.n};
	}
	side->lines = split_lines(text, merge->charset, true, merge->arena);
}

static int removed(const struct edit *edit)
{
	return edit->at.end - edit->at.start;
}

static int growth(const struct edit *edit)
{
	return edit->at.to - edit->at.from - removed(edit);
}

/* `above` and `below` are the unchanged lines next to it. Lines added at the very end are taken to be appended. */
static void measure_reach(const struct text_lines *base, struct edit *edit, int above, int below)
{
	bool grows = growth(edit) > 0;
	const struct text_lines *longer = grows ? &edit->side->lines : base;
	int start = grows ? edit->at.from : edit->at.start, end = grows ? edit->at.to : edit->at.end;
	int extra = abs(growth(edit));

	if (!extra || edit->at.start == base->n)
		return;
	while (edit->up < above &&
	       bytes_eq(line_at(longer, start - edit->up - 1), line_at(longer, start - edit->up - 1 + extra)))
		edit->up++;
	while (edit->down < below &&
	       bytes_eq(line_at(longer, end + edit->down), line_at(longer, end + edit->down - extra)))
		edit->down++;
}

static struct edits edits_of(const struct merge *merge, const struct side *side)
{
	const struct text_lines *base = &merge->base.lines;
	struct hunks hunks = compare_lines(base, &side->lines, merge->arena);
	struct edits edits = {arena_list(merge->arena, hunks.n, sizeof(*edits.at)), hunks.n};

	for (size_t i = 0; i < hunks.n; i++) {
		edits.at[i] = (struct edit){hunks.at[i], side};
		measure_reach(base, &edits.at[i], hunks.at[i].start - (i ? hunks.at[i - 1].end : 0),
		              (i + 1 < hunks.n ? hunks.at[i + 1].start : base->n) - hunks.at[i].end);
	}
	return edits;
}

static struct bytes text_of(const struct edit *edit)
{
	return lines_between(&edit->side->lines, edit->at.from, edit->at.to);
}

static bool is_same(const struct edit *a, const struct edit *b)
{
	return a->at.start == b->at.start && a->at.end == b->at.end && bytes_eq(text_of(a), text_of(b));
}

/* xdiff puts a plain insertion or deletion as low as it can go, which may be inside the other side's hunk. */
static void lift_above(struct edit *edit, const struct edit *other)
{
	int by = edit->at.end - other->at.start;

	if (by <= 0 || by > edit->up || edit->at.start >= other->at.end || (removed(edit) && text_of(edit).n))
		return;
	edit->at = (struct hunk){edit->at.start - by, edit->at.end - by, edit->at.from - by, edit->at.to - by};
	edit->up -= by;
	edit->down += by;
}

/* `first` and `second` come from different sides. Sliding one along repeated lines changes the result only if it
 * passes the other, or turns out to be the other. */
static bool order_is_in_doubt(const struct edit *first, const struct edit *second)
{
	int shared = (first->at.end + first->down) - (second->at.start - second->up);

	if (growth(first) > 0 && growth(second) > 0)
		return shared >= 0;
	if (growth(first) < 0 && growth(second) < 0)
		return shared >= -growth(first) || shared >= -growth(second);
	return shared >= removed(first) + removed(second);
}

/* Lines that `ours` adds right against lines that `theirs` drops may well be part of those, as of a new function. */
static bool clings(const struct merge *merge, const struct edit *first, const struct edit *second)
{
	const struct edit *ours = first->side == &merge->ours ? first : second,
	                  *theirs = ours == first ? second : first;

	return first->at.end == second->at.start && !removed(ours) && !text_of(theirs).n;
}

static struct edit *take(struct edits *edits)
{
	edits->n--;
	return edits->at++;
}

/* A change that both sides made is taken once. */
static struct edit *take_next(struct edits *ours, struct edits *theirs)
{
	if (!ours->n || !theirs->n)
		return ours->n ? take(ours) : theirs->n ? take(theirs) : NULL;
	if (is_same(ours->at, theirs->at)) {
		take(theirs);
		return take(ours);
	}
	lift_above(ours->at, theirs->at);
	lift_above(theirs->at, ours->at);
	return take(ours->at->at.end <= theirs->at->at.start ? ours : theirs);
}

/* Fails where a CR would join the next line's LF, and make one line of two. */
static bool add_lines(enum charset charset, struct buf *out, struct bytes lines)
{
	if (lines.n && ends_in(charset, buf_bytes(out), '\r') && charset_unit_at(charset, lines.at) == '\n')
		return false;
	buf_add(out, lines.at, lines.n);
	return true;
}

static bool compose(const struct merge *merge, struct buf *out)
{
	const struct text_lines *base = &merge->base.lines;
	struct edits ours = edits_of(merge, &merge->ours), theirs = edits_of(merge, &merge->theirs);
	const struct edit *last = NULL;
	bool ours_is_last = false;
	int done = 0;

	for (const struct edit *edit; (edit = take_next(&ours, &theirs)); last = edit, done = edit->at.end) {
		if (edit->at.start < done ||
		    (last && last->side != edit->side &&
		     (order_is_in_doubt(last, edit) || clings(merge, last, edit))) ||
		    !add_lines(merge->charset, out, lines_between(base, done, edit->at.start)) ||
		    !add_lines(merge->charset, out, text_of(edit)))
			return false;
		if (text_of(edit).n || edit->at.start > done)
			ours_is_last = text_of(edit).n && edit->side == &merge->ours;
	}
	if (!add_lines(merge->charset, out, lines_between(base, done, base->n)))
		return false;

	bool ours_decides = (ours_is_last && done == base->n) || merge->ours.open != merge->base.open;
	struct bytes unended = {buf_text(out), out->n - line_end(merge->charset, buf_bytes(out)).n};

	/* An empty line is nothing but its end. */
	if ((ours_decides ? merge->ours.open : merge->theirs.open) && unended.n && !line_end(merge->charset, unended).n)
		buf_truncate(out, unended.n);
	return true;
}

bool merge_text(struct bytes base, struct bytes ours, struct bytes theirs, struct buf *out)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf body = {0};
	struct merge merge = {&arena, encoding_of(ours).charset};

	if (!read_side(base, merge.charset, &merge.base) || !read_side(ours, merge.charset, &merge.ours) ||
	    !read_side(theirs, merge.charset, &merge.theirs))
		return false;

	struct bytes end = usual_line_end(&merge);
	struct bytes mark = merge.ours.mark.n == merge.base.mark.n ? merge.theirs.mark : merge.ours.mark;

	split_side(&merge, end, &merge.base);
	split_side(&merge, end, &merge.ours);
	split_side(&merge, end, &merge.theirs);
	if (!compose(&merge, &body))
		return false;
	buf_add(out, mark.at, mark.n);
	buf_add(out, buf_text(&body), body.n);
	return true;
}
