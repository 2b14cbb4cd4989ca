/* Redacting any arguments: their number stays, and none that is left could be a URL with a password. */
#include "warden/arguments.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t n);

static size_t count(struct bytes text, char c)
{
	size_t found = 0;

	for (size_t i = 0; i < text.n; i++)
		found += text.at[i] == c;
	return found;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t n)
{
	OWNED(buf) struct buf out = {0};
	struct bytes cmdline = {(const char *)data, n};

	arguments_redact(cmdline, &out);
	if (count(buf_bytes(&out), '\0') != count(cmdline, '\0') || count(buf_bytes(&out), '@'))
		abort();
	return 0;
}
