/* Windows has no exec, so this process waits for the other, and takes it along if it is ended. */
#include "web/system.h"

#include "common/os/win32.h"

#include "common/os/process.h"

/* What the other starts, such as hands, is not in the job. */
static void tie(int64_t process)
{
	JOBOBJECT_EXTENDED_LIMIT_INFORMATION info = {.BasicLimitInformation.LimitFlags =
	                                                     JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE |
	                                                     JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK};
	HANDLE job = CreateJobObjectW(NULL, NULL);

	if (job && SetInformationJobObject(job, JobObjectExtendedLimitInformation, &info, sizeof(info)))
		AssignProcessToJobObject(job, native(process));
}

/* The two share the console, so Ctrl-C reaches both, and it is the other's to act on. */
static BOOL WINAPI leave_to_the_other(DWORD event)
{
	return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

void process_become(struct strs argv, struct err *err)
{
	struct process_spec spec = {argv, .stdio = {os_stdio(OS_STDIN), os_stdio(OS_STDOUT), os_stdio(OS_STDERR)}};
	int64_t process;

	if (!process_start(&spec, &process, err))
		return;
	tie(process);
	SetConsoleCtrlHandler(leave_to_the_other, TRUE);
	exit(process_wait(process, true));
}
