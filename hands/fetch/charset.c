/* A page's bytes, as UTF-8. */
#include "hands/fetch/charset.h"

#include <ctype.h>

#include "common/text.h"
#include "hands/fetch/convert.h"

#define SNIFFED (4 * KIB)
#define NAME_SIZE 64

static const struct mark {
	const char *bytes, *charset;
} marks[] = {{"\xef\xbb\xbf", "utf-8"}, {"\xff\xfe", "utf-16le"}, {"\xfe\xff", "utf-16be"}};

/* Pages that bear the first name are written in the second, as browsers know. */
static const char *const supersets[][2] = {
        {"iso-8859-1", "windows-1252"}, {"latin1", "windows-1252"}, {"us-ascii", "windows-1252"},
        {"gb2312", "gb18030"},          {"gbk", "gb18030"},         {"shift_jis", "cp932"},
};

static const struct mark *mark_of(struct bytes bytes)
{
	for (size_t i = 0; i < countof(marks); i++)
		if (bytes.n >= strlen(marks[i].bytes) && memcmp(bytes.at, marks[i].bytes, strlen(marks[i].bytes)) == 0)
			return &marks[i];
	return NULL;
}

static size_t sniffed(struct bytes bytes)
{
	return bytes.n < SNIFFED ? bytes.n : SNIFFED;
}

bool charset_looks_like_text(struct bytes bytes)
{
	return mark_of(bytes) || !memchr(bytes.at, '\0', sniffed(bytes));
}

static void find_own_claim(struct bytes bytes, char name[NAME_SIZE])
{
	char start[SNIFFED + 1] = "";

	for (size_t i = 0; i < sniffed(bytes); i++)
		start[i] = (char)tolower((unsigned char)bytes.at[i]);

	const char *claim = strstr(start, "charset=");
	if (!claim)
		return;
	claim += strlen("charset=");
	claim += strspn(claim, "\"' ");

	size_t n = strspn(claim, "abcdefghijklmnopqrstuvwxyz0123456789-_");
	memcpy(name, claim, n < NAME_SIZE ? n : 0);
}

static bool decode_as(const char *charset, struct bytes bytes, struct buf *out)
{
	if (str_empty(charset) || strchr(charset, '/'))
		return false;
	if (str_eq(charset, "utf-8")) {
		text_repair(out, bytes);
		return true;
	}
	for (size_t i = 0; i < countof(supersets); i++)
		if (str_eq(charset, supersets[i][0]))
			charset = supersets[i][1];
	return convert_charset(charset, bytes, out);
}

void charset_decode(struct bytes bytes, const char *declared, struct buf *out)
{
	const struct mark *mark = mark_of(bytes);
	char claimed[NAME_SIZE] = "";

	if (mark) {
		bytes = (struct bytes){bytes.at + strlen(mark->bytes), bytes.n - strlen(mark->bytes)};
		declared = mark->charset;
	}
	if (decode_as(declared, bytes, out))
		return;
	find_own_claim(bytes, claimed);
	if (text_valid(bytes) || !(decode_as(claimed, bytes, out) || decode_as("windows-1252", bytes, out)))
		text_repair(out, bytes);
}
