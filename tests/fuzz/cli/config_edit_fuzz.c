/* Setting a value twice is the same as setting it once. */
#include "cli/core/config_file.h"
#include "tests/fuzz/cli/safe.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(buf) struct buf text = {0}, once = {0}, twice = {0};
	const struct config_change change = {"max_steps", "7"};

	buf_add(&text, data, size);
	config_edit(buf_text(&text), change, &once);
	config_edit(buf_text(&once), change, &twice);
	if (once.n != twice.n || memcmp(once.at, twice.at, once.n) != 0)
		abort();
	return 0;
}
