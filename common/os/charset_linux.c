#include "common/os/charset.h"

#include <errno.h>
#include <iconv.h>

#include "common/text.h"

#define PIECE (64 * KIB)

/* A unit that cannot be converted becomes a NUL, which text_repair replaces. */
static bool convert(const char *to, const char *from, struct bytes bytes, struct buf *out)
{
	iconv_t converter = iconv_open(to, from);
	size_t unit = str_starts(from, "utf-16") ? 2 : 1;
	char *at = (char *)bytes.at;

	if (converter == (iconv_t)-1)
		return false;
	for (size_t left = bytes.n; left;) {
		size_t room = PIECE;
		char *end = buf_reserve(out, PIECE);
		bool stuck = iconv(converter, &at, &left, &end, &room) == (size_t)-1 && errno != E2BIG;

		buf_commit(out, PIECE - room);
		if (stuck) {
			size_t skipped = left < unit ? left : unit;

			buf_add(out, "", 1);
			at += skipped;
			left -= skipped;
		}
	}
	iconv_close(converter);
	return true;
}

bool charset_decode(const char *charset, struct bytes bytes, struct buf *out)
{
	OWNED(buf) struct buf text = {0};

	if (!convert("utf-8", charset, bytes, &text))
		return false;
	text_repair(out, buf_bytes(&text));
	return true;
}

void charset_encode_utf16(bool big_endian, struct bytes text, struct buf *out)
{
	if (!convert(big_endian ? "utf-16be" : "utf-16le", "utf-8", text, out))
		die("the C library has no converter for UTF-16");
}

/* The C library loads each converter when it is first needed. */
struct strs charset_folders(void)
{
	static const char *folders[] = {"/usr/lib", "/usr/lib64", "/nix/store"};

	return (struct strs){folders, countof(folders)};
}

/* It stays loaded while it is open, and is the same for either byte order. */
bool charset_load_utf16(void)
{
	static iconv_t kept;

	kept = kept ?: iconv_open("utf-16le", "utf-8");
	return kept != (iconv_t)-1;
}
