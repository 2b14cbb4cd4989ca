/* Git's index: what is staged is a part of the file. */
#include "journal/git/git_index.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(buf) struct buf staged = {0};
	OWNED(arena) struct arena arena = {0};

	git_index_tracked((struct bytes){(const char *)data, size}, &arena, &(struct git_tracked){.with_files = true});
	git_index_staged((struct bytes){(const char *)data, size}, &staged);
	if (staged.n > size)
		abort();
	return 0;
}
