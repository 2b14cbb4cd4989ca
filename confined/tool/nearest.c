#include "confined/tool/nearest.h"

#include "common/text.h"
#include "confined/tool/finder.h"
#include "confined/tool/pattern.h"
#include "confined/tool/shown.h"

/* As from `read`, `cat -n` and grep, and from other agents. The match is empty, and at the prefix's end. */
#define NUMBERED "^(?:\\S{1,300}?[:-]| *)\\d+(?:[\\t:|\\x{2192}-]|$)\\K"

#define GRAM 3
#define GRAM_KINDS 65536
#define ALIKE_PERCENT 40
#define LINE_SHOWN 240
#define LINES_COMPARED 200
#define REMARK_BYTES 48

/* Offsets in a text. */
struct range {
	size_t start, end;
};

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static void squeeze(struct bytes text, struct buf *out)
{
	char *to = buf_reserve(out, text.n);
	size_t n = 0;

	for (size_t i = 0; i < text.n; i++)
		if (!is_blank(text.at[i]))
			to[n++] = text.at[i];
	buf_commit(out, n);
}

/* From offsets in the squeezed text. */
static struct range unsqueezed(struct bytes text, struct range squeezed)
{
	struct range range = {0};

	for (size_t seen = 0; seen < squeezed.end; range.end++) {
		range.start = seen == squeezed.start ? range.end : range.start;
		seen += !is_blank(text.at[range.end]);
	}
	return range;
}

/* False unless each line has a number before it. */
static bool less_numbers(struct bytes old, struct buf *out)
{
	OWNED(pattern) struct pattern *numbered = pattern_regex(NUMBERED, false, IGNORED);
	size_t start;

	for (struct bytes line; shown_next_line(&old, &line); buf_add(out, line.at + start, line.n - start))
		if (pattern_match(numbered, shown_chomp(line), &start) != MATCH_FOUND)
			return false;
	return true;
}

static uint16_t gram_at(struct bytes text, size_t at)
{
	uint32_t gram = 0;

	memcpy(&gram, text.at + at, GRAM);
	return (uint16_t)(gram * 2654435761U >> 16);
}

/* Slides a window of the word's length over the text, and counts the triples of bytes that the two have in common.
 * Returns the most, and where. `wanted` has how many of each the word has. */
static size_t best_window(struct bytes text, size_t width, const int32_t *wanted, size_t *start)
{
	OWNED(mem) int32_t *held = xalloc(GRAM_KINDS * sizeof(*held));
	size_t shared = 0, best = 0;

	for (size_t at = 0; at + GRAM <= text.n; at++) {
		uint16_t in = gram_at(text, at), out = at >= width ? gram_at(text, at - width) : 0;

		shared -= at >= width && --held[out] < wanted[out];
		shared += held[in]++ < wanted[in];
		if (shared > best) {
			best = shared;
			*start = at >= width ? at + 1 - width : 0;
		}
	}
	return best;
}

/* Where a sum is first at its lowest, which each triple of the word's raises by `step`, and any other lowers. */
static size_t lowest_point(struct bytes text, const int32_t *wanted, int step, struct range range)
{
	int64_t sum = 0, lowest = 0;
	size_t point = range.start;

	for (size_t at = range.start; at < range.end; at++) {
		sum += wanted[gram_at(text, at)] ? step : -step;
		if (sum < lowest) {
			lowest = sum;
			point = at + 1;
		}
	}
	return point;
}

static bool find_alike(struct bytes text, struct bytes word, struct range *range)
{
	OWNED(mem) int32_t *wanted = xalloc(GRAM_KINDS * sizeof(*wanted));
	size_t width = word.n >= GRAM ? word.n - GRAM + 1 : 0;

	for (size_t at = 0; at < width; at++)
		wanted[gram_at(word, at)]++;
	if (!width || best_window(text, width, wanted, &range->start) * 100 < width * ALIKE_PERCENT)
		return false;

	/* The text that was meant may be longer or shorter than the window, and lie to one side of it. */
	size_t grams = text.n - GRAM + 1, end = range->start + width < grams ? range->start + width : grams;

	range->start =
	        lowest_point(text, wanted, 1, (struct range){range->start, range->start + (end - range->start) / 2});
	range->end = lowest_point(text, wanted, -1, (struct range){end, end + width < grams ? end + width : grams}) +
	             GRAM - 1;
	return true;
}

static size_t line_start(struct bytes text, size_t at)
{
	while (at && text.at[at - 1] != '\n')
		at--;
	return at;
}

/* Of a range that is too long to show: the line before the first that `old` lacks. */
static size_t near_first_difference(struct bytes text, struct range range, struct bytes old)
{
	struct bytes rest = {text.at + range.start, range.end - range.start}, line, before = rest;

	for (int n = 0; n < LINES_COMPARED && shown_next_line(&rest, &line); n++, before = line)
		if (n && !finder_first(old, line, &(size_t){0}))
			return (size_t)(before.at - text.at);
	return range.start;
}

/* `from` is where its interest begins. */
static void add_line(struct buf *out, size_t number, struct bytes line, size_t from)
{
	size_t start = line.n > LINE_SHOWN ? shown_start(line, from) : 0, end = shown_cut(line, start + LINE_SHOWN);

	end = end > start ? end : text_cut(line, start + LINE_SHOWN);
	buf_printf(out, "\n%zu\t%s", number, start ? "..." : "");
	buf_add(out, line.at + start, end - start);
	buf_puts(out, end < line.n ? "..." : "");
}

static void add_lines(struct bytes text, struct range range, struct bytes old, struct err *err)
{
	OWNED(buf) struct buf out = {0};
	size_t room = sizeof(err->text) - REMARK_BYTES, number = 1;

	buf_puts(&out, err->text);
	if (out.n + (range.end - range.start) * 5 / 4 > room)
		range.start = near_first_difference(text, range, old);

	size_t at = line_start(text, range.start);
	struct bytes rest = {text.at + at, text.n - at}, line;

	for (size_t i = 0; i < at; i++)
		number += text.at[i] == '\n';
	for (; at < range.end && shown_next_line(&rest, &line); at += line.n, number++) {
		size_t before = out.n;

		add_line(&out, number, shown_chomp(line), at < range.start ? range.start - at : 0);
		if (out.n > room) {
			buf_truncate(&out, before);
			buf_printf(&out, "\n[read on with offset=%zu]", number);
			break;
		}
	}
	err_set(err, err->code, "%s", out.at);
}

/* What `old` has that can be in no file. */
static const char *stand_in(struct bytes old)
{
	if (text_find(old, bytes_of(MASK_TEXT)))
		return MASK_TEXT " stands for a value that you are not shown";
	return text_find(old, bytes_of("\xef\xbf\xbd")) ? "\xef\xbf\xbd stands for a byte that is not UTF-8" : NULL;
}

/* Where `old` is, white space aside. */
static bool find_loosely(struct bytes squeezed, struct bytes old, struct buf *word, struct range *range)
{
	buf_truncate(word, 0);
	squeeze(old, word);
	if (!finder_first(squeezed, buf_bytes(word), &range->start))
		return false;
	range->end = range->start + word->n;
	return true;
}

void nearest_explain(struct bytes text, struct bytes old, struct err *err)
{
	OWNED(buf) struct buf squeezed = {0}, word = {0}, bare = {0};
	const char *cause = NULL;
	struct range range = {0};

	if (stand_in(old)) {
		err_set(err, err->code, "%s: %s; edit around it", err->text, stand_in(old));
		return;
	}
	squeeze(text, &squeezed);
	if (find_loosely(buf_bytes(&squeezed), old, &word, &range))
		cause = "This text differs only in white space; copy it exactly, without the numbers";
	else if (less_numbers(old, &bare) && find_loosely(buf_bytes(&squeezed), buf_bytes(&bare), &word, &range))
		cause = "It has line numbers, which are not in the file; leave them, and the sign after each, out of `old` and `new`";
	else if (find_alike(buf_bytes(&squeezed), buf_bytes(&word), &range))
		cause = "This is the nearest text; copy from it exactly, without the numbers";
	err_set(err, err->code, "%s. %s%s", err->text,
	        cause ?: "Nothing in the file is like it; read the file and copy the text exactly", cause ? ":" : "");
	if (cause)
		add_lines(text, unsqueezed(text, range), old, err);
}
