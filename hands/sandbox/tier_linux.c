/* The linux tier leaves no mark on the system, and its brain connects before it confines itself. */
#include "hands/sandbox/tier.h"

bool tier_admin_takes_password(void)
{
	return true;
}

bool tier_is_default(UNUSED struct err *err)
{
	return true;
}

struct listener *tier_listen_for_brain(UNUSED struct sandbox *sandbox, struct loop *loop, const char *path,
                                       accept_fn *accepted, void *arg, struct err *err)
{
	return ipc_listen(loop, path, accepted, arg, err);
}
