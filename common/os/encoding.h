/* A file is UTF-8, unless a byte order mark says UTF-16 or it has a NUL near its start. Nothing is guessed. */
#pragma once

#include "common/text.h"

enum charset { CHARSET_UTF8, CHARSET_UTF16LE, CHARSET_UTF16BE, CHARSET_BINARY };

struct encoding {
	enum charset charset;
	size_t bom; /* its length in bytes */
};

struct encoding encoding_of(struct bytes start);
const char *charset_name(enum charset charset);

static inline bool charset_is_utf16(enum charset charset)
{
	return charset == CHARSET_UTF16LE || charset == CHARSET_UTF16BE;
}

static inline size_t charset_unit_size(enum charset charset)
{
	return charset_is_utf16(charset) ? 2 : 1;
}

static inline unsigned charset_unit_at(enum charset charset, const char *at)
{
	const unsigned char *bytes = (const unsigned char *)at;
	bool big = charset == CHARSET_UTF16BE;

	return charset_is_utf16(charset) ? (unsigned)bytes[!big] << 8 | bytes[big] : bytes[0];
}

/* These append UTF-16 as UTF-8, and the reverse. Anything else passes unchanged. */
void encoding_decode(enum charset charset, struct bytes bytes, struct buf *out);
void encoding_encode(enum charset charset, struct bytes text, struct buf *out);

/* A whole file, less its mark. */
void encoding_decode_file(struct bytes contents, struct buf *out);
