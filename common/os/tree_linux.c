/* Finding and ending the processes below this one. */
#include "common/os/tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "common/buf.h"
#include "common/os/descriptor.h"
#include "common/os/os.h"

#define MAX_ANCESTORS 65536
#define KILL_PATIENCE_MS 10000

static bool read_proc(pid_t process, const char *name, struct buf *out)
{
	char path[64];
	ssize_t n;

	snprintf(path, sizeof(path), "/proc/%d/%s", process, name);
	OWNED(fd) int file = open(path, O_RDONLY | O_CLOEXEC);

	while (file >= 0 && (n = read(file, buf_reserve(out, 4 * KIB), 4 * KIB)) > 0)
		buf_commit(out, (size_t)n);
	return file >= 0;
}

bool process_info(pid_t process, struct process_info *info)
{
	OWNED(buf) struct buf stat = {0};

	read_proc(process, "stat", &stat);
	/* A process chooses its own name, brackets and all, so the last bracket is the one that ends it. */
	const char *start = strchr(buf_text(&stat), '('), *end = strrchr(buf_text(&stat), ')');
	char *rest;

	if (!start || !end || strlen(end) < 4)
		return false;
	snprintf(info->name, sizeof(info->name), "%.*s", (int)(end - start - 1), start + 1);
	info->state = end[2];
	info->parent = (pid_t)strtol(end + 3, &rest, 10);
	info->group = (pid_t)strtol(rest, &rest, 10);
	strtol(rest, &rest, 10); /* its session */
	info->terminal = (unsigned)strtol(rest, NULL, 10);
	return true;
}

long process_status(pid_t process, const char *field, int base)
{
	OWNED(buf) struct buf status = {0};
	char label[32];

	snprintf(label, sizeof(label), "\n%s:", field);
	read_proc(process, "status", &status);
	const char *line = strstr(buf_text(&status), label);

	return line ? strtol(line + strlen(label), NULL, base) : -1;
}

bool process_is_alone(pid_t process)
{
	char path[64];
	struct stat threads;

	snprintf(path, sizeof(path), "/proc/%d/task", process);
	return stat(path, &threads) == 0 && threads.st_nlink == 3;
}

static struct pids numbered_entries(const char *path, struct arena *arena)
{
	struct pids pids = {0};
	DIR *folder = opendir(path);

	if (!folder)
		return pids;
	for (struct dirent *entry; (entry = readdir(folder));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0)
			*LIST_PUSH(arena, pids) = pid;
	}
	closedir(folder);
	return pids;
}

struct pids process_threads(pid_t process, struct arena *arena)
{
	return numbered_entries(arena_format(arena, "/proc/%d/task", process), arena);
}

struct pids process_all(struct arena *arena)
{
	return numbered_entries("/proc", arena);
}

bool pids_has(struct pids pids, pid_t pid)
{
	FOR_EACH (each, pids)
		if (*each == pid)
			return true;
	return false;
}

/* For a kernel without CONFIG_PROC_CHILDREN. */
static void search_children(pid_t parent, struct arena *arena, struct pids *children)
{
	struct pids all = process_all(arena);
	struct process_info info;

	FOR_EACH (each, all)
		if (process_info(*each, &info) && info.parent == parent)
			*LIST_PUSH(arena, *children) = *each;
}

static void add_children(pid_t parent, struct arena *arena, struct pids *children)
{
	OWNED(buf) struct buf listed = {0};
	struct pids threads = process_threads(parent, arena);
	bool readable = threads.n == 0;
	char *rest;

	FOR_EACH (thread, threads)
		readable |= read_proc(parent, arena_format(arena, "task/%d/children", *thread), &listed);
	if (!readable)
		search_children(parent, arena, children);
	for (long pid = strtol(buf_text(&listed), &rest, 10); pid > 0; pid = strtol(rest, &rest, 10))
		*LIST_PUSH(arena, *children) = (pid_t)pid;
}

struct pids tree_descendants(struct arena *arena)
{
	struct pids tree = {0};

	add_children(getpid(), arena, &tree);
	for (size_t i = 0; i < tree.n; i++)
		add_children(tree.at[i], arena, &tree);
	return tree;
}

pid_t tree_branch(pid_t root, pid_t process)
{
	struct process_info info;

	for (int i = 0; i < MAX_ANCESTORS && process > 1 && process_info(process, &info); i++) {
		if (info.parent == root)
			return process;
		process = info.parent;
	}
	return 0;
}

/* Only children are signalled, since nobody else can reap them and so their numbers cannot be reused.
 * Their groups go with them, which a fork cannot outrun; any other orphan is a child by the next pass. */
static bool kill_children(struct pids spared, reaped_fn *reaped, void *arg)
{
	OWNED(arena) struct arena arena = {0};
	struct pids children = {0};
	bool any = false;

	add_children(getpid(), &arena, &children);
	FOR_EACH (child, children) {
		pid_t group = getpgid(*child);
		int status;

		if (pids_has(spared, *child))
			continue;
		if (group > 1 && group != getpgrp())
			kill(-group, SIGKILL);
		any |= kill(*child, SIGKILL) == 0;
		if (waitpid(*child, &status, WNOHANG | __WALL) > 0 && !WIFSTOPPED(status) && reaped)
			reaped(arg, *child, status);
	}
	return any;
}

void tree_kill(struct pids spared, reaped_fn *reaped, void *arg)
{
	int64_t deadline = clock_ms() + KILL_PATIENCE_MS;

	for (int64_t pass = 0; kill_children(spared, reaped, arg) && clock_ms() < deadline; pass++)
		clock_sleep_us(pass < 100 ? 100 : 5000);
}
