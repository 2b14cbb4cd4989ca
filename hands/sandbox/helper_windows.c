#include "common/os/win32.h"

#include "hands/sandbox/helper.h"

int64_t helper_lend(struct helper *helper, os_handle handle)
{
	HANDLE theirs = NULL;

	if (handle != NO_HANDLE)
		DuplicateHandle(GetCurrentProcess(), native(handle), native(helper->process), &theirs, 0, FALSE,
		                DUPLICATE_SAME_ACCESS | DUPLICATE_CLOSE_SOURCE);
	return (intptr_t)theirs;
}
