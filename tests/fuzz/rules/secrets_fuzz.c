/* Looking for credentials in any text: one that is found lies within the text. */
#include "confined/scribe/reading.h"
#include "rules/secrets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t n);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t n)
{
	OWNED(arena) struct arena arena = {0};
	struct secret_signs signs = secret_signs(&arena);
	const char *text = arena_copy(&arena, data, n);
	struct bytes credential = url_credential(text);
	bool found = !read_text(&(struct read_text){TEXT_TOOL_SETTINGS, bytes_of(text)}, &arena, &(struct text_read){0},
	                        IGNORED);

	looks_secret(&signs, bytes_of(text), text);
	if (credential.at && (!found || credential.n > n || credential.at + credential.n > text + n))
		abort();
	return 0;
}
