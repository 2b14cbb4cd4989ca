/* Runs elevated: takes the command's streams from hands, and ends its tree when hands lets go. */
#include "hands/windows/windows.h"

#include "common/os/process.h"
#include "hands/admin/admin.h"

static int64_t next_number(const char **text)
{
	char *end;
	int64_t number = strtoll(*text, &end, 10);

	*text = end + (*end == ',');
	return number;
}

/* Where UAC took another account's password, hands is another user's process. */
static os_handle open_hands(int64_t pid)
{
	privilege_switch(L"SeDebugPrivilege", true);

	os_handle hands = portable(OpenProcess(PROCESS_DUP_HANDLE, FALSE, (DWORD)pid));

	privilege_switch(L"SeDebugPrivilege", false);
	return hands;
}

/* A negative number would name hands itself. */
static os_handle take(os_handle hands, int64_t value)
{
	HANDLE copy = NULL;

	if (value > 0)
		DuplicateHandle(native(hands), native(value), GetCurrentProcess(), &copy, 0, FALSE,
		                DUPLICATE_SAME_ACCESS);
	return portable(copy);
}

static bool is_held(os_handle leash)
{
	return leash != NO_HANDLE && PeekNamedPipe(native(leash), NULL, 0, NULL, NULL, NULL);
}

static DWORD WINAPI await_release(void *leash)
{
	char byte;

	handle_read(portable(leash), &byte, 1, IGNORED);
	ExitProcess(STATUS_NOT_RUNNABLE); /* which closes the job */
}

int admin_run(const char *meeting, struct strs argv)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(handle) os_handle hands = open_hands(next_number(&meeting));
	OWNED(handle) os_handle job = NO_HANDLE, process = NO_HANDLE;
	struct creation creation = {.flags = CREATE_NO_WINDOW};
	DWORD status = STATUS_NOT_RUNNABLE;
	struct err err;

	if (hands == NO_HANDLE)
		return STATUS_NOT_RUNNABLE;
	for (int stream = OS_STDIN; stream <= OS_STDERR; stream++)
		creation.stdio[stream] = take(hands, next_number(&meeting));

	os_handle leash = take(hands, next_number(&meeting));

	/* The command may have been cancelled while UAC asked. */
	if (!is_held(leash) || !CreateThread(NULL, 0, await_release, native(leash), 0, NULL))
		return STATUS_NOT_RUNNABLE;
	if (!(next_number(&meeting) == argv_size(argv) ||
	      err_set(&err, ERR_LIMIT, "the command is too long to pass through UAC; put it in a script")) ||
	    !program_prepare(argv, os_environment(), meeting, &arena, &creation, &err) ||
	    (job = job_new(&(struct limits){0}, &err)) == NO_HANDLE ||
	    !spawn(creation, &(struct containment){0}, job, NULL, &process, &err)) {
		handle_write(creation.stdio[OS_STDERR], bytes_of(arena_format(&arena, "waldo: %s\n", err.text)), &err);
		return STATUS_NOT_RUNNABLE;
	}
	WaitForSingleObject(native(process), INFINITE);
	GetExitCodeProcess(native(process), &status);
	return (int)status;
}
