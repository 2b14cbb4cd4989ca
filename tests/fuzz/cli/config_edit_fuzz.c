/* Setting a value twice is the same as setting it once, and a file that could be read then has that value. */
#include "cli/core/config_file.h"
#include "common/os/encoding.h"
#include "common/settings/settings_text.h"
#include "tests/fuzz/cli/safe.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(buf) struct buf text = {0}, once = {0}, twice = {0};
	OWNED(arena) struct arena arena = {0};
	struct settings before = {0}, after = {0};
	const struct config_change change = {"max_steps", "7"};

	buf_add(&text, data, size);
	config_edit(buf_text(&text), change, &once);
	config_edit(buf_text(&once), change, &twice);
	if (once.n != twice.n || memcmp(once.at, twice.at, once.n) != 0)
		abort();
	if (strlen(buf_text(&text)) == text.n && /* config_save refuses any other */
	    settings_read(&before, buf_bytes(&text), "", &arena, IGNORED) && !encoding_of(buf_bytes(&text)).bom &&
	    (!settings_read(&after, buf_bytes(&once), "", &arena, IGNORED) || after.max_steps != 7))
		abort();
	return 0;
}
