/* The linux tier leaves no mark on the system, its brain connects before it confines itself, and
 * Linux has no scanner to ask. */
#include "hands/sandbox/tier.h"

bool tier_admin_takes_password(void)
{
	return true;
}

bool tier_is_opt_in(void)
{
	return false;
}

struct listener *tier_listen_for_brain(UNUSED struct sandbox *sandbox, struct loop *loop, const char *path,
                                       accept_fn *accepted, void *arg, struct err *err)
{
	return ipc_listen(loop, path, accepted, arg, err);
}

enum screening tier_screen(UNUSED struct sandbox *sandbox, UNUSED struct strs argv, UNUSED struct bytes input,
                           UNUSED const char *cwd, UNUSED struct strs env, UNUSED struct err *err)
{
	return SCREENING_PASSED;
}
