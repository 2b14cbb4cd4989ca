/* Judging any name and any start of a file. Keys are masked alike wherever a text is split. */
#include "rules/key_block.h"
#include "rules/secret_files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t n);

static void mask_in_pieces(struct bytes text, size_t size, struct buf *out)
{
	OWNED(key_filter) struct key_filter filter = {0};

	for (size_t at = 0; at < text.n; at += size)
		key_filter_add(&filter, (struct bytes){text.at + at, size < text.n - at ? size : text.n - at}, false,
		               out);
	key_filter_add(&filter, bytes_of(""), true, out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t n)
{
	OWNED(buf) struct buf name = {0}, whole = {0}, pieces = {0};
	struct bytes text = {(const char *)data, n};

	buf_add(&name, data, n);
	is_secret_head(text);
	if (is_dotenv_name(buf_text(&name)) > (is_secret_name(buf_text(&name)) && may_hold_secrets(buf_text(&name))))
		abort();
	mask_in_pieces(text, n, &whole);
	mask_in_pieces(text, 1 + n % 7, &pieces);
	if (!bytes_eq(buf_bytes(&whole), buf_bytes(&pieces)))
		abort();
	return 0;
}
