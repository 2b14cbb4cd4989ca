/* Edits. The input is `old`, `new` and the file, with a '|' between them. */
#include "common/os/encoding.h"
#include "confined/tool/replace.h"
#include "tests/fuzz/parts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* What replacing means where no line end and no encoding is in play. */
static void replace_plainly(struct bytes file, const struct replacement *asked, struct buf *out)
{
	for (size_t at = 0; at < file.n;) {
		bool here = asked->old.n <= file.n - at && memcmp(file.at + at, asked->old.at, asked->old.n) == 0;

		buf_add(out, here ? asked->new.at : file.at + at, here ? asked->new.n : 1);
		at += here ? asked->old.n : 1;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(buf) struct buf out = {0}, plain = {0}, whole = {0};
	struct bytes file = {(const char *)data, size};
	struct replacement asked = {.old = take_part(&file), .all = size % 2};
	struct replaced done;
	struct err err;

	asked.new = take_part(&file);

	struct encoding encoding = encoding_of(file);

	replace_whole(file, asked.new, &whole, &err);
	if (!replace_text(file, &asked, MIB, &out, &done, &err) || encoding.charset != CHARSET_UTF8 || encoding.bom ||
	    memchr(file.at, '\r', file.n))
		return 0;
	replace_plainly(file, &asked, &plain);
	if (plain.n != out.n || memcmp(buf_text(&plain), buf_text(&out), out.n) != 0)
		die("an edit differs from a plain replacement");
	return 0;
}
