#include "rules/mask.h"

#define MIN_LINE_LENGTH 16 /* of one line in a longer secret */

/* A secret of several lines is seldom shown in one piece: tools number, indent or pick lines. And the file tools
 * repair one that is not UTF-8. */
bool mask_add(struct matcher *mask, const char *value)
{
	OWNED(buf) struct buf shown = {0};

	if (!matcher_add(mask, bytes_of(value)))
		return false;
	text_repair(&shown, bytes_of(value));
	matcher_add(mask, buf_bytes(&shown));
	for (size_t n, lines = 0; *(value += strspn(value, "\r\n\t ")); value += n, lines++) {
		n = strcspn(value, "\r\n");

		bool alone = !lines && !value[n + strspn(value + n, "\r\n\t ")];

		if ((alone || n >= MIN_LINE_LENGTH) && !str_starts(value, "-----"))
			matcher_add(mask, (struct bytes){value, n});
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

	FOR_EACH (span, matches)
		if (span->start < cut && cut < span->end)
			return end.n - span->start;
	return end.n - cut;
}
