#include "hands/sandbox/helper.h"

#include "common/os/ipc.h"

bool helper_start(struct helper *helper, struct sandbox *sandbox, struct loop *loop, struct strs argv,
                  const struct conn_ops *ops, void *arg, struct err *err)
{
	os_handle ends[2];

	helper->process = NO_HANDLE;
	if (!ipc_pair(ends, err))
		return false;
	if (!sandbox_service(sandbox, argv, ends[1], &helper->process, err)) {
		handle_release(&ends[0]);
		return err_context(err, "starting %s", argv.at[0]);
	}
	helper->conn = conn_new(loop, ends[0], ops, arg);
	return true;
}

void helper_release(struct helper *helper)
{
	struct conn *conn = helper->conn;

	if (!conn)
		return;
	helper->conn = NULL;
	handle_release(&helper->process);
	conn_free(conn);
}
