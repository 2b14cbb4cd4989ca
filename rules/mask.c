#include "rules/mask.h"

#define MIN_LINE_LENGTH 16 /* of one line in a longer secret */
#define MIN_ODD_LENGTH 6   /* of one that is no word, and no part of a document's frame */

static bool is_telling(struct bytes line)
{
	static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

	return line.n >= MIN_LINE_LENGTH || (line.n >= MIN_ODD_LENGTH && strspn(line.at, letters) < line.n &&
	                                     strcspn(line.at, " \t\"{}[]<:") >= line.n);
}

/* A secret of several lines is seldom shown in one piece: tools number, indent or pick lines. And the file tools
 * repair one that is not UTF-8. */
bool mask_add(struct matcher *mask, const char *value, size_t shown)
{
	OWNED(buf) struct buf repaired = {0};

	if (!matcher_add(mask, bytes_of(value), shown))
		return false;
	if (shown)
		return true;
	text_repair(&repaired, bytes_of(value));
	matcher_add(mask, buf_bytes(&repaired), 0);
	for (size_t n, lines = 0; *(value += strspn(value, "\r\n\t ")); value += n, lines++) {
		n = strcspn(value, "\r\n");

		bool alone = !lines && !value[n + strspn(value + n, "\r\n\t ")];

		if ((alone || is_telling((struct bytes){value, n})) && !str_starts(value, "-----"))
			matcher_add(mask, (struct bytes){value, n}, 0);
	}
	return true;
}

void mask_apply(struct matcher *mask, struct bytes text, struct buf *out)
{
	OWNED(matches) struct matches matches = matcher_scan(mask, text);
	size_t done = 0;

	FOR_EACH (span, matches) {
		buf_add(out, text.at + done, span->start - done);
		buf_puts(out, MASK_TEXT);
		done = span->end;
	}
	buf_add(out, done ? text.at + done : text.at, text.n - done);
}

size_t mask_pending(struct matcher *mask, struct bytes text)
{
	size_t longest = matcher_longest(mask), window = 3 * longest;
	struct bytes end = text.n > window ? (struct bytes){text.at + text.n - window, window} : text;
	size_t cut = end.n;

	while (cut && end.n - cut < longest && end.at[cut - 1] != '\n' && end.at[cut - 1] != '\r')
		cut--;

	/* What is let go must not end inside a whole value either. */
	OWNED(matches) struct matches matches = matcher_scan(mask, end);

	for (size_t i = matches.n; i--;)
		if (matches.at[i].from < cut && cut < matches.at[i].end)
			cut = matches.at[i].from;
	return end.n - cut;
}
