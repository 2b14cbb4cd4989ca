#include "rules/key_block.h"

#include <ctype.h>

#include "common/text.h"

enum {
	LONG_WORD = 40, /* a full line has 64 or more */
	SHORT_WORD = 8,
	MAX_WORD = 16 * 1024,
	LOOK_BACK = 64,

	/* A block that is cut short, or only mentioned, has no last line. */
	HEADER_LINES = 8,
	GAP_LINES = 3,
	IDLE_BYTES = 1024,
};

static bool ends_with(struct bytes text, const char *end)
{
	size_t n = strlen(end);

	return text.n >= n && memcmp(text.at + text.n - n, end, n) == 0;
}

static bool is_begin_line(struct bytes line)
{
	size_t n = line.n - strlen("--");

	while (n && line.n - n < LOOK_BACK && (line.at[n - 1] == ' ' || isalnum((unsigned char)line.at[n - 1])))
		n--;
	return text_find((struct bytes){line.at + n, line.n - n}, bytes_of("BEGIN "));
}

/* `seen` ends with a dash or a colon. */
static void notice_edge(struct key_scan *scan, struct bytes seen)
{
	bool armour = ends_with(seen, "PRIVATE KEY--") || ends_with(seen, "PRIVATE KEY BLOCK--") ||
	              ends_with(seen, "PRIVATE KEY --");

	if (armour ? is_begin_line(seen) : ends_with(seen, "Private-Lines:") || ends_with(seen, "AGE-SECRET-KEY-"))
		*scan = (struct key_scan){scan->at, .opened = scan->at, .inside = true};
	else if (armour || ends_with(seen, "Private-MAC:"))
		scan->inside = false;
}

/* Base64 of random bytes has capitals, digits and signs as no path or identifier does. A key's last line is short. */
static bool is_key_line(const struct key_scan *scan, struct bytes word)
{
	size_t capitals = 0, others = 0;

	for (size_t i = 0; i < word.n; i++) {
		capitals += isupper((unsigned char)word.at[i]) != 0;
		others += !isalpha((unsigned char)word.at[i]);
	}
	if (capitals < 2 || capitals * 8 < word.n)
		return false;
	if (word.n >= LONG_WORD)
		return others || scan->keyed;
	return scan->keyed && scan->idle_lines <= 1 && word.n >= SHORT_WORD && word.n % 4 == 0;
}

static void note_life(struct key_scan *scan)
{
	scan->keyed = true;
	scan->idle_lines = scan->idle_bytes = 0;
}

/* Judges the word that ends at `at`. */
static bool end_word(struct key_scan *scan, struct bytes text, struct stretch *line)
{
	*line = (struct stretch){scan->word, scan->at};
	while (line->end > line->start && text.at[line->end - 1] == '\\')
		line->end--;

	size_t n = line->end - line->start;

	if (n % 4 && n > SHORT_WORD && text.at[line->start] == '+' && n != 70) /* a diff's; OpenSSH's lines have 70 */
		line->start++;
	if (!is_key_line(scan, (struct bytes){text.at + line->start, line->end - line->start})) {
		scan->idle_bytes += (int)n;
		return false;
	}
	note_life(scan);
	return true;
}

/* JSON may write / as \/, and ends a line with \n. */
static bool continues_word(const struct key_scan *scan, struct bytes text)
{
	unsigned char c = (unsigned char)text.at[scan->at];

	if (scan->at > scan->word && text.at[scan->at - 1] == '\\' && (c == 'n' || c == 'r' || c == 't'))
		return false;
	return isalnum(c) || c == '+' || c == '/' || c == '=' || c == '\\';
}

static void pass_gap(struct key_scan *scan, struct bytes text)
{
	char c = text.at[scan->at++];
	struct bytes seen = {text.at, scan->at};

	scan->idle_lines += c == '\n';
	if (c == ']' && ends_with(seen, MASK_TEXT)) /* a line that was known by its value */
		note_life(scan);
	if (++scan->idle_bytes > IDLE_BYTES || scan->idle_lines > (scan->keyed ? GAP_LINES : HEADER_LINES))
		scan->inside = false;
	if (c == '-' || c == ':')
		notice_edge(scan, seen);
}

static void skip_to_block(struct key_scan *scan, struct bytes text)
{
	for (size_t i = scan->at; i < text.n; i++) {
		if ((text.at[i] != '-' && text.at[i] != ':') || i < 2 ||
		    (text.at[i - 2] != 'Y' && text.at[i - 2] != 'K' && text.at[i - 2] != ' ' && text.at[i - 1] != 'Y' &&
		     text.at[i - 1] != 's'))
			continue;
		scan->at = i + 1;
		notice_edge(scan, (struct bytes){text.at, scan->at});
		if (scan->inside)
			return;
	}
	scan->at = text.n;
}

bool key_next(struct key_scan *scan, struct bytes text, bool whole, struct stretch *line)
{
	bool found = false;

	while (!found && (scan->at < text.n || (whole && scan->word < scan->at))) {
		if (!scan->inside) {
			skip_to_block(scan, text);
		} else if (scan->at == text.n || scan->at - scan->word == MAX_WORD) {
			found = end_word(scan, text, line);
		} else if (continues_word(scan, text)) {
			scan->at++;
			continue;
		} else {
			found = end_word(scan, text, line);
			pass_gap(scan, text);
		}
		scan->word = scan->at;
	}
	return found;
}

void key_filter_add(struct key_filter *filter, struct bytes piece, bool last, struct buf *out)
{
	struct key_scan *scan = &filter->scan;
	size_t done = scan->word;

	buf_add(&filter->text, piece.at, piece.n);

	struct bytes text = buf_bytes(&filter->text);

	for (struct stretch line; key_next(scan, text, last, &line); done = line.end) {
		buf_add(out, text.at + done, line.start - done);
		buf_puts(out, MASK_TEXT);
	}
	buf_add(out, text.at + done, scan->word - done);
	if (scan->word <= LOOK_BACK)
		return;
	buf_drop(&filter->text, scan->word - LOOK_BACK);
	scan->at -= scan->word - LOOK_BACK;
	scan->word = LOOK_BACK;
}

struct bytes key_filter_held(const struct key_filter *filter)
{
	return (struct bytes){buf_text(&filter->text) + filter->scan.word, filter->text.n - filter->scan.word};
}

void key_filter_release(struct key_filter *filter)
{
	buf_release(&filter->text);
}
