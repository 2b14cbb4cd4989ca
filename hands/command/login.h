/* Keeps one login to an MCP server, unread, for the waldo-fetch that was started for it: see login.def. */
#pragma once

#include "hands/command/outcome.h"

/* All zero for any other command. */
struct login {
	const struct run_outcome *outcome;
	loop_fn *changed; /* a change is over */
	void *arg;

	struct conn *conn;
	os_handle lock;
	struct timer *patience;
};

/* `theirs` is the command's end of the channel. */
bool login_open(struct login *login, const struct run_outcome *outcome, loop_fn *changed, void *arg, os_handle *theirs,
                struct err *err);
void login_release(struct login *login);

/* The server may have replaced the refresh token by now, and to end the command would lose the new one. */
bool login_is_changing(const struct login *login);

/* `found` has no value if there is none. */
bool login_find(const struct caller *caller, const char *name, struct arena *arena, struct secret *found,
                struct err *err);
