#include "common/os/writers.h"

#include "common/os/win32.h"

#include <winternl.h>

#define MAX_PROCESSES 64
#define FILE_PROCESS_IDS_USING_FILE ((FILE_INFORMATION_CLASS)47)

char *process_program(int64_t pid, struct arena *arena)
{
	OWNED(handle)
	os_handle process = pid > UINT32_MAX
	                            ? NO_HANDLE
	                            : portable(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, (DWORD)pid));
	wchar_t image[4 * KIB];
	DWORD n = countof(image);

	if (process == NO_HANDLE || !QueryFullProcessImageNameW(native(process), 0, image, &n))
		return NULL;
	return narrowed(wcsrchr(image, L'\\') ? wcsrchr(image, L'\\') + 1 : image, arena);
}

/* Windows lists who has the file open, but not what for. No warden asks here, so none is left out. */
const char *process_writing(const char *path, UNUSED int64_t but_below, struct arena *arena)
{
	OWNED(handle) os_handle file = path_open(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, 0);
	IO_STATUS_BLOCK status;
	struct {
		ULONG n;
		ULONG_PTR ids[MAX_PROCESSES];
	} users;

	if (file == NO_HANDLE ||
	    NtQueryInformationFile(native(file), &status, &users, sizeof(users), FILE_PROCESS_IDS_USING_FILE) < 0)
		return NULL;
	for (ULONG i = 0; i < users.n && i < MAX_PROCESSES; i++)
		if (users.ids[i] != GetCurrentProcessId())
			return arena_format(arena, "%s (pid %lu)",
			                    process_program((DWORD)users.ids[i], arena) ?: "a program",
			                    (DWORD)users.ids[i]);
	return NULL;
}
