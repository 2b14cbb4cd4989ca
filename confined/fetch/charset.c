#include "confined/fetch/charset.h"

#include <ctype.h>

#include "common/os/charset.h"
#include "common/os/encoding.h"
#include "common/text.h"

#define HEAD_BYTES (4 * KIB)

/* On the web, the first name means the second. */
static const char *const aliases[][2] = {
        {"iso-8859-1", "windows-1252"}, {"latin1", "windows-1252"}, {"us-ascii", "windows-1252"},
        {"gb2312", "gb18030"},          {"gbk", "gb18030"},         {"shift_jis", "cp932"},
};

/* A page in which this could be read is not UTF-16, whatever it says. */
static const char *meta_charset(struct bytes page, char head[HEAD_BYTES + 1])
{
	for (size_t i = 0; i < page.n && i < HEAD_BYTES; i++)
		head[i] = (char)tolower((unsigned char)page.at[i]);

	char *name = strstr(head, "charset=");

	if (!name)
		return "";
	name += strlen("charset=");
	name += strspn(name, "\"' ");
	name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_")] = '\0';
	return str_starts(name, "utf-16") ? "" : name;
}

void page_decode(struct bytes bytes, const char *declared, bool html, struct buf *out)
{
	struct encoding marked = encoding_of(bytes);
	char head[HEAD_BYTES + 1] = "";
	const char *charset = marked.bom           ? charset_name(marked.charset)
	                      : *declared || !html ? declared
	                                           : meta_charset(bytes, head);

	if (marked.bom)
		bytes = (struct bytes){bytes.at + marked.bom, bytes.n - marked.bom};
	for (size_t i = 0; i < countof(aliases); i++)
		if (str_eq(charset, aliases[i][0]))
			charset = aliases[i][1];
	if (!*charset || strchr(charset, '/') || !charset_decode(charset, bytes, out))
		text_repair(out, bytes);
}
