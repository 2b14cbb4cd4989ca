#include "common/os/encoding.h"

#include "common/os/charset.h"

#define SNIFFED (8 * KIB)

static const struct {
	const char *name, *mark;
} charsets[] = {
        [CHARSET_UTF8] = {"utf-8", UTF8_BOM},
        [CHARSET_UTF16LE] = {"utf-16le", "\xff\xfe"},
        [CHARSET_UTF16BE] = {"utf-16be", "\xfe\xff"},
        [CHARSET_BINARY] = {"binary"},
};

struct encoding encoding_of(struct bytes start)
{
	for (enum charset charset = 0; charsets[charset].mark; charset++) {
		size_t n = strlen(charsets[charset].mark);

		if (start.n >= n && memcmp(start.at, charsets[charset].mark, n) == 0)
			return (struct encoding){charset, n};
	}
	if (start.n && memchr(start.at, '\0', start.n < SNIFFED ? start.n : SNIFFED))
		return (struct encoding){CHARSET_BINARY};
	return (struct encoding){CHARSET_UTF8};
}

const char *charset_name(enum charset charset)
{
	return charsets[charset].name;
}

void encoding_decode(enum charset charset, struct bytes bytes, struct buf *out)
{
	if (!charset_is_utf16(charset))
		buf_add(out, bytes.at, bytes.n);
	else if (!charset_decode(charset_name(charset), bytes, out))
		die("the system has no converter for UTF-16");
}

void encoding_encode(enum charset charset, struct bytes text, struct buf *out)
{
	if (charset_is_utf16(charset))
		charset_encode_utf16(charset == CHARSET_UTF16BE, text, out);
	else
		buf_add(out, text.at, text.n);
}

void encoding_decode_file(struct bytes contents, struct buf *out)
{
	struct encoding encoding = encoding_of(contents);

	if (encoding.bom)
		contents = (struct bytes){contents.at + encoding.bom, contents.n - encoding.bom};
	encoding_decode(encoding.charset, contents, out);
}
