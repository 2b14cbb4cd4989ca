#include "hands/sandbox/helper.h"

int64_t helper_lend(struct helper *helper, os_handle handle)
{
	if (handle != NO_HANDLE)
		conn_attach(helper->conn, handle);
	return handle != NO_HANDLE;
}
