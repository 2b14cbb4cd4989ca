/* waldow: runs waldo with the same arguments and no console window, for the Run entry and the
 * installer. What waldo complains of goes to the log. */
#include "common/os/win32.h"

#include "common/os/paths.h"
#include "common/os/process.h"

int WINAPI WinMain(UNUSED HINSTANCE instance, UNUSED HINSTANCE previous, UNUSED char *arguments, UNUSED int show)
{
	struct strs words = os_init(0, NULL);
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf line = {0};
	OWNED(handle) os_handle log = NO_HANDLE;
	PROCESS_INFORMATION process;
	struct paths paths;
	struct err err;

	/* With no arguments it would be a conversation that nobody can see or end. */
	if (words.n < 2 || !paths_find(&paths, os_environment(), &arena, &err))
		return EXIT_FAILURE;
	words.at[0] = paths_program(&paths, "waldo", &arena);
	FOR_EACH (word, words)
		command_line_add(&line, *word);
	file_open(paths.log, FILE_APPEND, &log, &err);
	if (!process_create(&(struct creation){words.at[0], line.at, .stdio = {NO_HANDLE, NO_HANDLE, log},
	                                       .flags = CREATE_NO_WINDOW},
	                    &process))
		return EXIT_FAILURE;
	CloseHandle(process.hThread);
	return process_wait(portable(process.hProcess), true);
}
