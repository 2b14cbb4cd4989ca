/* Whatever a model writes comes out safe, and the same however it was split. */
#include "cli/terminal/prose.h"
#include "tests/fuzz/cli/safe.h"

static void render(struct bytes text, size_t cut, const struct palette *palette, struct buf *out)
{
	OWNED(buf) struct buf preview = {0};
	struct prose prose = {palette, text.n % 40};

	prose_feed(&prose, (struct bytes){text.at, cut}, out);
	prose_preview(&prose, &preview);
	prose_feed(&prose, (struct bytes){text.at + cut, text.n - cut}, out);
	prose_finish(&prose, out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(buf) struct buf whole = {0}, split = {0}, coloured = {0};
	struct bytes text = {(const char *)data, size};

	render(text, 0, palette_plain(), &whole);
	render(text, size / 2, palette_plain(), &split);
	render(text, 0, palette_coloured(), &coloured);
	require_safe(&whole);
	if (!str_eq(buf_text(&whole), buf_text(&split)))
		abort();
	return 0;
}
