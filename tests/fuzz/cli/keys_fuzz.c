/* Whatever a terminal sends, the editor's text stays safe and its cursor stays inside it. */
#include "cli/terminal/editor.h"
#include "tests/fuzz/cli/safe.h"

static void on_key(void *arg, struct key key)
{
	struct editor *editor = arg;

	if (editor->text.n < 4 * KIB)
		editor_key(editor, key);
	if (text_cut(buf_bytes(&editor->text), editor->cursor) != editor->cursor)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(editor) struct editor editor = {0};
	OWNED(keys) struct keys keys = {on_key, &editor, .finds_pastes = size % 2};
	struct canvas canvas = {1 + size % 20, size % 5};

	keys_feed(&keys, (struct bytes){(const char *)data, size / 2});
	keys_settle(&keys);
	keys_feed(&keys, (struct bytes){(const char *)data + size / 2, size - size / 2});
	editor_paint(&editor, "> ", canvas.rows, &canvas);
	require_safe(&canvas.lines);
	buf_release(&canvas.lines);
	return 0;
}
