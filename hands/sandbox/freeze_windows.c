/* Freezing all of a job. Windows documents no call for it; these are the ones that debuggers use. */
#include "hands/sandbox/win32.h"

#define PROCESSES_MAX 8192
#define ROUNDS_MAX 100

typedef LONG NTAPI process_fn(HANDLE);

int64_t job_population(os_handle job)
{
	JOBOBJECT_BASIC_ACCOUNTING_INFORMATION info;

	return QueryInformationJobObject(native(job), JobObjectBasicAccountingInformation, &info, sizeof(info), NULL)
	               ? info.ActiveProcesses
	               : 0;
}

static bool is_frozen(const struct frozen *frozen, ULONG_PTR pid)
{
	FOR_EACH (process, *frozen)
		if (GetProcessId(native(*process)) == pid)
			return true;
	return false;
}

/* One may have started another meanwhile, so it goes on until a round finds nothing new. */
bool job_freeze(os_handle job, struct frozen *frozen, struct arena *arena)
{
	process_fn *suspend = system_function(L"ntdll.dll", "NtSuspendProcess");
	DWORD size = sizeof(JOBOBJECT_BASIC_PROCESS_ID_LIST) + PROCESSES_MAX * sizeof(ULONG_PTR);
	OWNED(mem) JOBOBJECT_BASIC_PROCESS_ID_LIST *list = xalloc(size);

	for (int round = 0; suspend && round < ROUNDS_MAX; round++) {
		const ULONG_PTR *pids = list->ProcessIdList;
		bool settled = QueryInformationJobObject(native(job), JobObjectBasicProcessIdList, list, size, NULL);

		for (DWORD i = 0; i < list->NumberOfProcessIdsInList; i++) {
			if (is_frozen(frozen, pids[i]))
				continue;

			os_handle process = portable(OpenProcess(
			        PROCESS_SUSPEND_RESUME | PROCESS_QUERY_LIMITED_INFORMATION, FALSE, (DWORD)pids[i]));
			BOOL member = FALSE;

			settled = false;
			if (process != NO_HANDLE && IsProcessInJob(native(process), native(job), &member) && member &&
			    suspend(native(process)) >= 0)
				*LIST_PUSH(arena, *frozen) = process;
			else
				handle_release(&process);
		}
		if (settled)
			return true;
	}
	return false;
}

void job_thaw(struct frozen *frozen)
{
	process_fn *resume = system_function(L"ntdll.dll", "NtResumeProcess");

	FOR_EACH (process, *frozen) {
		resume(native(*process));
		handle_release(process);
	}
	frozen->n = 0;
}
