/* Any reply can be judged, and one with no tools on offer is never a call. */
#include "brain/misfire.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(json)
	json_t *tools = json_pack("[{ss s{s{s{}}}}]", "name", "shell", "parameters", "properties", "command");
	OWNED(buf) struct buf text = {0};

	buf_add(&text, data, size);

	struct bytes whole = {buf_text(&text), text.n};

	misfire_of(whole, tools);
	misfire_less_reasoning(whole);
	json_decref(misfire_call(whole));
	if (misfire_of(whole, NULL) == MISFIRE_WRITTEN_CALL)
		abort();
	return 0;
}
