/* What the files behind sandbox.h share on Linux. */
#pragma once

#include <sys/types.h>

#include "hands/sandbox/sandbox.h"

#define HANDS_LIMITS ((struct self_limits){.all_files = true, .network = SELF_NETWORK_NONE})

struct sandbox {
	const struct paths *paths;
	pid_t launcher;
	int channel;
	bool unproved;

	struct child *idle; /* wardens that wait for another command, the latest first */

	struct loop *loop;
	struct watch *watch;
	loop_fn *lost;
	void *arg;
};

/* The channel of a new warden, or -1. */
int sandbox_new_warden(struct sandbox *sandbox, struct err *err);

void sandbox_dismiss_idle(struct sandbox *sandbox);

/* sandbox_run, for any order. */
struct child *child_start(struct sandbox *sandbox, const struct warden_start *order, os_handle stdio[3],
                          const struct child_ops *ops, void *arg, struct err *err);
