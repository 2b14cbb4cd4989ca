/* Where the tiers differ in more than how a command is started. */
#pragma once

#include "common/os/ipc.h"
#include "hands/sandbox/sandbox.h"
#include "hands/windows/screening.h"

/* Whether it may run unnamed. One that changes the access lists of the user's folders may not. */
bool tier_is_default(struct err *err);

/* sudo takes the user's password from waldo; UAC asks for itself. */
bool tier_admin_takes_password(void);

/* As ipc_listen, open to the brain as it is confined. */
struct listener *tier_listen_for_brain(struct sandbox *sandbox, struct loop *loop, const char *path,
                                       accept_fn *accepted, void *arg, struct err *err);
