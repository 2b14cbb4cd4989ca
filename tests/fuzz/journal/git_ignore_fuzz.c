/* An ignore file speaks only for a folder whose name it spells out. */
#include "journal/git/git_ignore.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (git_ignore_apply((struct bytes){(const char *)data, size}, "a/build", IGNORES_NOTHING) != IGNORES_NOTHING &&
	    !memmem(data, size, "build", strlen("build")))
		abort();
	return 0;
}
