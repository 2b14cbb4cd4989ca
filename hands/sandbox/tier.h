/* Where the tiers differ in more than how a command is started. */
#pragma once

#include "common/os/ipc.h"
#include "hands/sandbox/sandbox.h"
#include "hands/windows/screening.h"

/* Whether the user must name the tier, because it changes the access lists of their folders. */
bool tier_is_opt_in(void);

/* sudo takes the user's password from waldo; UAC asks for itself. */
bool tier_admin_takes_password(void);

/* As ipc_listen, open to the brain as it is confined. */
struct listener *tier_listen_for_brain(struct sandbox *sandbox, struct loop *loop, const char *path,
                                       accept_fn *accepted, void *arg, struct err *err);

/* Shows a command, the scripts that it names and its input to the system's malware scanner, where
 * the system has one. Unless they pass, `err` says why. */
enum screening tier_screen(struct sandbox *sandbox, struct strs argv, struct bytes input, const char *cwd,
                           struct strs env, struct err *err);
