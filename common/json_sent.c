/* JSON as other programs send it. */
#include <ctype.h>
#include <errno.h>

#include "common/json.h"
#include "common/text.h"

#define ESCAPE_LENGTH 6

enum half { WHOLE, HIGH_SURROGATE, LOW_SURROGATE };

static enum half half_at(const char *at)
{
	if (at[0] != '\\' || at[1] != 'u' || tolower((unsigned char)at[2]) != 'd' ||
	    strspn(at + 3, "0123456789abcdefABCDEF") < 3 || at[3] < '8')
		return WHOLE;
	return strchr("89abAB", at[3]) ? HIGH_SURROGATE : LOW_SURROGATE;
}

static void replace_lone_surrogates(char *at)
{
	while ((at = strchr(at, '\\')) && at[1]) {
		enum half half = half_at(at);

		if (half == HIGH_SURROGATE && half_at(at + ESCAPE_LENGTH) == LOW_SURROGATE)
			at += ESCAPE_LENGTH;
		else if (half != WHOLE)
			memcpy(at + 2, (char[]){'f', 'f', 'f', 'd'}, 4);
		at += 2;
	}
}

static bool is_too_large(const char *number, size_t n)
{
	char *end;

	errno = 0;
	return strtoll(number, &end, 10) && errno == ERANGE && end == number + n;
}

/* Such a number is mostly an ID, of which a real would lose the last digits. */
static void quote_large_integers(struct buf *out, const char *at)
{
	bool quoted = false;

	for (size_t n; *at; at += n) {
		n = quoted ? 1U + (*at == '\\' && at[1]) : strspn(at, "0123456789+-.eE") ?: 1;
		quoted ^= *at == '"';
		if (!quoted && n > 1 && is_too_large(at, n))
			buf_printf(out, "\"%.*s\"", (int)n, at);
		else
			buf_add(out, at, n);
	}
}

json_t *json_parse_sent(struct bytes text)
{
	OWNED(buf) struct buf repaired = {0}, mended = {0};
	struct bytes body = bytes_less_bom(text);
	json_t *json = json_loadb(body.at, body.n, JSON_ALLOW_NUL, NULL);

	if (json || body.n == 0)
		return json;
	text_repair(&repaired, body);
	replace_lone_surrogates(repaired.at);
	quote_large_integers(&mended, repaired.at);
	return json_loadb(mended.at, mended.n, JSON_ALLOW_NUL, NULL);
}
