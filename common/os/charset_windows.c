/* Windows knows character sets by number. */
#include "common/os/win32.h"

#include "common/os/charset.h"
#include "common/text.h"

enum { PAGE_UTF16_LITTLE = 1200, PAGE_UTF16_BIG = 1201 };

/* Where the name goes on with a number, that is added to the page. */
static const struct family {
	const char *name;
	UINT page;
	bool numbered;
} families[] = {
        {"windows-", 0, true},
        {"cp", 0, true},
        {"ibm", 0, true},
        {"iso-8859-", 28590, true},
        {"utf-16", PAGE_UTF16_LITTLE},
        {"utf-16le", PAGE_UTF16_LITTLE},
        {"utf-16be", PAGE_UTF16_BIG},
        {"big5", 950},
        {"euc-jp", 20932},
        {"euc-kr", 949},
        {"gb18030", 54936},
        {"iso-2022-jp", 50220},
        {"koi8-r", 20866},
        {"koi8-u", 21866},
        {"macintosh", 10000},
        {"tis-620", 874},
};

static UINT page_of(const char *charset)
{
	for (const struct family *family = families; family < families + countof(families); family++) {
		const char *number = str_starts(charset, family->name) ? charset + strlen(family->name) : NULL;

		if (number && (family->numbered ? *number && !number[strspn(number, "0123456789")] : !*number))
			return family->page + (UINT)strtoul(number, NULL, 10);
	}
	return 0;
}

bool charset_decode(const char *charset, struct bytes bytes, struct buf *out)
{
	UINT page = page_of(charset);
	OWNED(mem) wchar_t *units = xgrow(NULL, bytes.n + 1, sizeof(*units));
	const unsigned char *at = (const unsigned char *)bytes.at;
	size_t n = 0;

	if (page == PAGE_UTF16_LITTLE || page == PAGE_UTF16_BIG) {
		for (bool big = page == PAGE_UTF16_BIG; n < bytes.n / 2; n++)
			units[n] = (wchar_t)(at[2 * n + !big] << 8 | at[2 * n + big]);
	} else if (bytes.n > INT32_MAX || !IsValidCodePage(page)) {
		return false;
	} else {
		n = (size_t)MultiByteToWideChar(page, 0, bytes.at, (int)bytes.n, units, (int)bytes.n);
	}
	for (size_t i = 0; i < n; i++)
		units[i] = units[i] ?: 0xfffd;

	OWNED(mem) char *text = narrow(units, n);

	text_repair(out, bytes_of(text));
	return true;
}

void charset_encode_utf16(bool big_endian, struct bytes text, struct buf *out)
{
	OWNED(mem) wchar_t *units = xgrow(NULL, text.n + 1, sizeof(*units));
	size_t n = (size_t)MultiByteToWideChar(CP_UTF8, 0, text.at, (int)text.n, units, (int)text.n);

	for (size_t i = 0; big_endian && i < n; i++)
		units[i] = __builtin_bswap16(units[i]);
	buf_add(out, units, n * sizeof(*units));
}

struct strs charset_folders(void)
{
	return (struct strs){0};
}

bool charset_load_utf16(void)
{
	return true;
}
