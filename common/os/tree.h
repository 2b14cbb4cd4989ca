/* Process trees, as /proc shows them. A subreaper's descendants stay its descendants. */
#pragma once

#include <sys/types.h>

#include "common/arena.h"

struct pids {
	pid_t *at;
	size_t n;
};

struct process_info {
	char name[16];
	char state;
	pid_t parent, group;
	dev_t terminal;
};

/* `process` may be any of its threads. False if it is gone. */
bool process_info(pid_t process, struct process_info *info);

/* A number from /proc/PID/status, such as "Tgid"; -1 if there is none. */
long process_status(pid_t process, const char *field, int base);

bool process_is_alone(pid_t process); /* it has one thread */
struct pids process_threads(pid_t process, struct arena *arena);
struct pids process_all(struct arena *arena);
bool pids_has(struct pids pids, pid_t pid);

/* Parents come before their children. */
struct pids tree_descendants(struct arena *arena);

/* The child of `root` that `process` is, or descends from; 0 if there is none. */
pid_t tree_branch(pid_t root, pid_t process);

/* Kills and reaps all that descends from this process, but for the `spared` children and their trees.
 * `reaped`, if not NULL, learns each wait status. Leaves what it has no right to kill. */
typedef void reaped_fn(void *arg, pid_t process, int status);
void tree_kill(struct pids spared, reaped_fn *reaped, void *arg);
