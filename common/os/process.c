#include "common/os/process.h"

#include "common/os/ipc.h"

bool process_capture(struct process_spec spec, size_t max, struct buf *printed, struct err *err)
{
	OWNED(handle) os_handle from = NO_HANDLE, to = NO_HANDLE;
	int64_t pid, n;

	if (!ipc_pipe(&from, &to, err))
		return false;
	spec.stdio[1] = to;
	if (!process_start(&spec, &pid, err))
		return false;
	handle_release(&to);
	buf_reserve(printed, max);
	while ((n = handle_read(from, printed->at + printed->n, max - printed->n, err)) > 0)
		buf_commit(printed, (size_t)n);
	handle_release(&from);

	int status = process_wait(pid, true);

	if (printed->n == max)
		return err_set(err, ERR_LIMIT, "it printed too much");
	if (status == STATUS_NO_PROGRAM)
		return err_set(err, ERR_FAILED, "the shell did not find its program");
	return n == 0 && (status == 0 || err_set(err, ERR_FAILED, "it ended with status %d", status));
}
