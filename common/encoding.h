/* Text as people save it, to UTF-8 and back. */
#pragma once

#include "common/buf.h"

enum charset {
	CHARSET_UTF8,
	CHARSET_WINDOWS_1252, /* Latin-1 too; every byte stands for a character, so any file converts and back */
	CHARSET_UTF16LE,
	CHARSET_UTF16BE,
	CHARSET_BINARY,
};

struct encoding {
	enum charset charset;
	size_t bom; /* its length in bytes */
};

/* Judges a file by `start`, which may end inside a character unless it is `whole`. */
struct encoding encoding_detect(struct bytes start, bool whole);
const char *charset_name(enum charset charset);

/* Appends `bytes` as UTF-8 and returns how many were used: unless they are the `last`, a character
 * that is cut short is left. A broken UTF-16 unit becomes U+FFFD; UTF-8 and binary pass unchanged. */
size_t encoding_decode(enum charset charset, struct bytes bytes, bool last, struct buf *out);

/* Detects and decodes a whole file, and drops its BOM. */
struct encoding encoding_decode_file(struct bytes contents, struct buf *out);

/* Appends UTF-8 `text` in `charset`. False, with the character in `lacking`, if it has no such. */
bool encoding_encode(enum charset charset, struct bytes text, struct buf *out, int32_t *lacking);
