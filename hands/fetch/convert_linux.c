#include "hands/fetch/convert.h"

#include <errno.h>
#include <iconv.h>

#include "common/text.h"

#define REPLACEMENT "\xef\xbf\xbd"

static void convert(iconv_t converter, struct bytes bytes, struct buf *out)
{
	OWNED(buf) struct buf text = {0};
	char *from = (char *)bytes.at;
	size_t left = bytes.n;

	while (left) {
		size_t room = 64 * KIB;
		char *start = buf_reserve(&text, room), *to = start;
		bool stuck = iconv(converter, &from, &left, &to, &room) == (size_t)-1 && errno != E2BIG;

		buf_commit(&text, to - start);
		if (stuck && left) {
			buf_puts(&text, REPLACEMENT);
			from++;
			left--;
		}
	}
	text_repair(out, buf_bytes(&text));
}

bool convert_charset(const char *charset, struct bytes bytes, struct buf *out)
{
	iconv_t converter = iconv_open("UTF-8", charset);
	if (converter == (iconv_t)-1)
		return false;
	convert(converter, bytes, out);
	iconv_close(converter);
	return true;
}
