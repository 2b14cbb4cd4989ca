/* Any script plays to its end or is refused. */
#include "brain/providers/provider.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct endpoint endpoint = {.script = {(const char *)data, size}};
	struct playback playback = {0};
	struct err err;

	for (bool playing = true; playing;) {
		OWNED(draft) struct draft draft = {0};

		playing = mock_provider.play(&(struct prompt){&endpoint}, &playback, &draft, &err);
		json_decref(draft_message(&draft, "mock"));
	}
	json_decref(playback.script);
	return 0;
}
