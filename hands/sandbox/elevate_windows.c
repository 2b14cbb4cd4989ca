/* An elevated process inherits no handles, so waldo-admin is told which of ours to take. */
#include "hands/sandbox/win32.h"

#include <inttypes.h>

bool elevate(const struct paths *paths, const struct launch *launch, const os_handle stdio[3], os_handle leash,
             os_handle *process, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf meeting = {0}, line = {0};

	/* A terminal has the one stream for both outputs. */
	const int64_t numbers[] = {
	        os_pid(), stdio[OS_STDIN],        stdio[OS_STDOUT], stdio[launch->terminal ? OS_STDOUT : OS_STDERR],
	        leash,    argv_size(launch->argv)};

	for (size_t i = 0; i < countof(numbers); i++)
		buf_printf(&meeting, "%" PRId64 ",", numbers[i]);
	buf_puts(&meeting, launch->cwd);
	command_line_add(&line, meeting.at);
	FOR_EACH (word, launch->argv)
		command_line_add(&line, *word);
	return process_elevate(paths_program(paths, "waldo-admin", &arena), line.at, process) ||
	       err_system(err, "Windows did not elevate the command");
}
