#include "warden/proc.h"

#include "common/os/file.h"
#include "common/os/tree.h"
#include "rules/lists.h"
#include "warden/arguments.h"
#include "warden/warden.h"

#define ARGUMENTS_MAX (8 * MIB)

/* 0 if the path is not in a process's folder. */
static pid_t process_in(const char *path)
{
	return str_starts(path, "/proc/") ? (pid_t)strtol(path + strlen("/proc/"), NULL, 10) : 0;
}

static bool is_folder_of_thread(const char *path)
{
	const char *name = path_name(path);

	return !name[strspn(name, "0123456789")] &&
	       (name == path + strlen("/proc/") || str_starts(name - strlen("/task/"), "/task/"));
}

bool proc_is_wardens(const char *path)
{
	pid_t process = process_in(path);
	const char *name = path_name(path);

	return process > 0 && syscall(SYS_tgkill, getpid(), process, 0) == 0 && !is_folder_of_thread(path) &&
	       !strs_has(STRS("stat", "statm", "status", "cmdline", "comm", "cgroup", "task"), name);
}

static const char *tree_key(const struct warden *warden, pid_t root, struct arena *arena)
{
	return arena_format(arena, "warden:%s:%d", warden->order.run, root);
}

void proc_claim_tree(struct warden *warden)
{
	OWNED(arena) struct arena arena = {0};

	trap_remember(&(struct trap){warden, &warden->order.launch.confinement, .arena = &arena},
	              tree_key(warden, getpid(), &arena));
}

static bool is_of_session(struct trap *trap, pid_t process)
{
	pid_t root = tree_branch(trap->warden->post->launcher, process);

	return root && (root == getpid() || trap_recall(trap, tree_key(trap->warden, root, trap->arena)));
}

bool proc_substitute(struct trap *trap, const char *path, struct buf *out)
{
	OWNED(buf) struct buf real = {0};
	pid_t process = process_in(path);

	if (process <= 0 || !str_eq(path_name(path), "cmdline") || strs_has(trap->confinement->granted, path) ||
	    is_of_session(trap, process))
		return false;
	file_read(path, ARGUMENTS_MAX, &real, IGNORED);
	arguments_redact(buf_bytes(&real), out);
	return true;
}
