/* Lets `lsof` and `ss` see the sockets of the session's other commands. Landlock closes /proc/PID/fd/N to them, and to
 * trap every stat and readlink would slow all programs. So the warden traces just these, and mends those calls with
 * what hands tells it. A program's name decides only who is helped: any may learn as much. */
#pragma once

#include "warden/trap.h"

struct glimpse {
	pid_t thread; /* 0 is a free slot */
	bool traced;
	int patience; /* the stops that it may still make, with none refused, before it is let go */
	long closed;  /* the last process that hands would not show */
	uint64_t number, args[6];
};

/* The caller is about to run the program; and is opening a file, at which its tracing begins. Until it has run, the
 * first process of a command cannot be traced. */
void glimpse_expect(struct trap *trap, const char *program);
void glimpse_begin(struct trap *trap);

/* Any status from waitpid. */
void glimpse_follow(struct warden *warden, pid_t thread, int status);

void glimpse_conclude(struct warden *warden, const struct warden_socket *told);
