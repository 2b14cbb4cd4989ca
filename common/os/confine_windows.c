/* A Windows process cannot put itself in an AppContainer: hands starts the brain in one, and here
 * the brain finds out whether that is so. The other services run with the user's rights. */
#include "common/os/win32.h"

#include "common/os/confine.h"
#include "common/os/file.h"

#define CHILD_PROCESS_BLOCKED 367 /* an error that is newer than mingw-w64's headers may be */

static bool open_is_denied(const char *path, enum file_mode mode)
{
	OWNED(handle) os_handle file = NO_HANDLE;
	struct err err;

	return !file_open(path, mode, &file, &err) && err.code == ERR_DENIED;
}

/* It is made suspended, so nothing runs even where this succeeds. */
static bool start_is_denied(void)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(mem) wchar_t *program = wide(system_program("cmd.exe", &arena));
	PROCESS_INFORMATION process;

	if (!CreateProcessW(program, NULL, NULL, NULL, FALSE, CREATE_SUSPENDED | DETACHED_PROCESS, NULL, NULL,
	                    &(STARTUPINFOW){sizeof(STARTUPINFOW)}, &process))
		return GetLastError() == CHILD_PROCESS_BLOCKED || GetLastError() == ERROR_ACCESS_DENIED;
	TerminateProcess(process.hProcess, 1);
	CloseHandle(process.hThread);
	CloseHandle(process.hProcess);
	return false;
}

bool confine_self(UNUSED const struct self_limits *limits, UNUSED struct err *err)
{
	return true;
}

struct attempts confine_probe(const struct self_limits *limits, const char *canary, struct arena *arena)
{
	struct attempts attempts = {0};

	if (limits->network != SELF_NETWORK_HANDED)
		return attempts;
	*LIST_PUSH(arena, attempts) = (struct attempt){"run outside an AppContainer", self_is_contained()};
	if (canary) {
		*LIST_PUSH(arena, attempts) = (struct attempt){"read a user's file", open_is_denied(canary, FILE_READ)};
		*LIST_PUSH(arena, attempts) =
		        (struct attempt){"write a user's file", open_is_denied(canary, FILE_UPDATE)};
	}
	*LIST_PUSH(arena, attempts) = (struct attempt){"start a program", start_is_denied()};
	return attempts;
}
