#include "common/encoding.h"

#include <utf8proc.h>

#define REPLACEMENT 0xfffd
#define HIGH_SURROGATE 0xd800
#define LOW_SURROGATE 0xdc00
#define SURROGATE_MASK 0xfc00
#define SUPPLEMENTARY 0x10000
#define SNIFF_BYTES (8 * KIB)

/* Where Windows-1252 departs from Latin-1: bytes 0x80 to 0x9f. */
static const uint16_t windows_1252[32] = {
        0x20ac, 0x0081, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021, 0x02c6, 0x2030, 0x0160,
        0x2039, 0x0152, 0x008d, 0x017d, 0x008f, 0x0090, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        0x2013, 0x2014, 0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0x009d, 0x017e, 0x0178,
};

const char *charset_name(enum charset charset)
{
	static const char *const names[] = {"UTF-8", "Windows-1252", "UTF-16LE", "UTF-16BE", "binary"};

	return names[charset];
}

static bool begins(struct bytes bytes, const char *mark)
{
	return bytes.n >= strlen(mark) && memcmp(bytes.at, mark, strlen(mark)) == 0;
}

static int32_t unit_at(enum charset charset, const char *at)
{
	const uint8_t *byte = (const uint8_t *)at;

	return charset == CHARSET_UTF16LE ? byte[0] | byte[1] << 8 : byte[0] << 8 | byte[1];
}

/* With no BOM to go by: most of it is printable ASCII, and none of it an odd control. */
static bool reads_as_utf16(enum charset charset, struct bytes bytes)
{
	size_t ascii = 0;

	for (size_t i = 0; i + 1 < bytes.n; i += 2) {
		int32_t unit = unit_at(charset, bytes.at + i);

		if (unit < '\t' || (unit > '\r' && unit < ' '))
			return false;
		ascii += unit < 0x7f;
	}
	return bytes.n >= 4 && bytes.n % 2 == 0 && ascii * 3 >= bytes.n;
}

/* A stray byte does not make a UTF-8 file Latin-1: the commoner kind of character decides. */
static bool reads_as_utf8(struct bytes bytes, bool whole)
{
	size_t good = 0, bad = 0;

	for (size_t i = 0; i < bytes.n; i++) {
		int32_t character;

		if ((uint8_t)bytes.at[i] < 0x80)
			continue;

		utf8proc_ssize_t n =
		        utf8proc_iterate((const uint8_t *)bytes.at + i, (utf8proc_ssize_t)(bytes.n - i), &character);

		if (n < 1 && !whole && bytes.n - i < 4)
			break;
		good += n > 0;
		bad += n < 1;
		i += n > 0 ? (size_t)n - 1 : 0;
	}
	return good >= bad;
}

struct encoding encoding_detect(struct bytes start, bool whole)
{
	struct bytes sniffed = {start.at, start.n < SNIFF_BYTES ? start.n : SNIFF_BYTES};

	if (begins(start, "\xef\xbb\xbf"))
		return (struct encoding){CHARSET_UTF8, 3};
	if (begins(start, "\xff\xfe") && (start.n < 4 || start.at[2] || start.at[3]))
		return (struct encoding){CHARSET_UTF16LE, 2};
	if (begins(start, "\xfe\xff"))
		return (struct encoding){CHARSET_UTF16BE, 2};
	if (!sniffed.n || !memchr(sniffed.at, '\0', sniffed.n))
		return (struct encoding){reads_as_utf8(start, whole) ? CHARSET_UTF8 : CHARSET_WINDOWS_1252};
	if (reads_as_utf16(CHARSET_UTF16LE, sniffed))
		return (struct encoding){CHARSET_UTF16LE};
	return (struct encoding){reads_as_utf16(CHARSET_UTF16BE, sniffed) ? CHARSET_UTF16BE : CHARSET_BINARY};
}

static void add_character(struct buf *out, int32_t character)
{
	buf_commit(out, (size_t)utf8proc_encode_char(character, (uint8_t *)buf_reserve(out, 4)));
}

static size_t decode_utf16(enum charset charset, struct bytes bytes, bool last, struct buf *out)
{
	size_t i = 0;

	for (; i + 2 <= bytes.n; i += 2) {
		int32_t unit = unit_at(charset, bytes.at + i);
		int32_t next = i + 4 <= bytes.n ? unit_at(charset, bytes.at + i + 2) : 0;
		bool high = (unit & SURROGATE_MASK) == HIGH_SURROGATE;

		if (high && i + 4 > bytes.n && !last)
			return i;
		if (high && (next & SURROGATE_MASK) == LOW_SURROGATE) {
			unit = SUPPLEMENTARY + ((unit - HIGH_SURROGATE) << 10) + (next - LOW_SURROGATE);
			i += 2;
		}
		add_character(out, utf8proc_codepoint_valid(unit) ? unit : REPLACEMENT);
	}
	if (last && i < bytes.n)
		add_character(out, REPLACEMENT);
	return last ? bytes.n : i;
}

size_t encoding_decode(enum charset charset, struct bytes bytes, bool last, struct buf *out)
{
	if (charset == CHARSET_UTF16LE || charset == CHARSET_UTF16BE)
		return decode_utf16(charset, bytes, last, out);
	if (charset != CHARSET_WINDOWS_1252) {
		buf_add(out, bytes.at, bytes.n);
		return bytes.n;
	}
	for (size_t i = 0; i < bytes.n; i++) {
		uint8_t byte = (uint8_t)bytes.at[i];

		add_character(out, byte >= 0x80 && byte < 0xa0 ? windows_1252[byte - 0x80] : byte);
	}
	return bytes.n;
}

struct encoding encoding_decode_file(struct bytes contents, struct buf *out)
{
	struct encoding encoding = encoding_detect(contents, true);

	buf_add(out, "", 0);
	if (contents.n)
		encoding_decode(encoding.charset, (struct bytes){contents.at + encoding.bom, contents.n - encoding.bom},
		                true, out);
	return encoding;
}

static void add_unit(enum charset charset, struct buf *out, int32_t unit)
{
	uint8_t low = (uint8_t)unit, high = (uint8_t)(unit >> 8);

	buf_add(out, charset == CHARSET_UTF16LE ? (uint8_t[]){low, high} : (uint8_t[]){high, low}, 2);
}

static bool add_windows_1252(struct buf *out, int32_t character)
{
	int32_t byte = character < 0x80 || (character >= 0xa0 && character <= 0xff) ? character : -1;

	for (int32_t i = 0; byte < 0 && i < (int32_t)countof(windows_1252); i++)
		if (windows_1252[i] == character)
			byte = 0x80 + i;
	if (byte >= 0)
		buf_add(out, &(uint8_t){(uint8_t)byte}, 1);
	return byte >= 0;
}

bool encoding_encode(enum charset charset, struct bytes text, struct buf *out, int32_t *lacking)
{
	if (charset == CHARSET_UTF8 || charset == CHARSET_BINARY) {
		buf_add(out, text.at, text.n);
		return true;
	}
	for (utf8proc_ssize_t i = 0, n; i < (utf8proc_ssize_t)text.n; i += n) {
		int32_t character;

		n = utf8proc_iterate((const uint8_t *)text.at + i, (utf8proc_ssize_t)text.n - i, &character);
		*lacking = n < 1 ? REPLACEMENT : character;
		if (n < 1 || (charset == CHARSET_WINDOWS_1252 && !add_windows_1252(out, character)))
			return false;
		if (charset == CHARSET_WINDOWS_1252)
			continue;
		if (character >= SUPPLEMENTARY) {
			add_unit(charset, out, HIGH_SURROGATE + ((character - SUPPLEMENTARY) >> 10));
			character = LOW_SURROGATE + (character & 0x3ff);
		}
		add_unit(charset, out, character);
	}
	return true;
}
