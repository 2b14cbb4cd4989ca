/* Whatever a diff or a prompt holds, the diff is painted safely, and the search for paths stays inside the text. */
#include "cli/chat/attach.h"
#include "cli/terminal/fuzzy.h"
#include "cli/terminal/palette.h"
#include "tests/fuzz/cli/safe.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf text = {0}, painted = {0};

	buf_add(&text, data, size);
	paint_diff(&painted, buf_bytes(&text), palette_plain());
	require_safe(&painted);

	OWNED(mem) char *whole = xstrdup(buf_text(&text));
	OWNED(mem) char *typed = xformat("%.*s", (int)(size % 5), whole);

	attach_find(whole, "/nowhere", "/nowhere", &arena);
	if (fuzzy_score(typed, whole) <= 0)
		abort();
	return 0;
}
