/* Resolves paths on a command's behalf. The kernel does it in one call unless a link is in the way;
 * links are followed here, since /proc/self would otherwise lead to the warden. */
#include "warden/resolve.h"

#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/vfs.h>

#include "common/os/tree.h"
#include "warden/warden.h"

#define MAX_LINKS 40
#define REMOVED " (deleted)"
#define FOLDER_HANDLE (O_PATH | O_DIRECTORY | O_CLOEXEC)

struct walk {
	struct trap *trap;
	int dir; /* what `rest` is relative to */
	char *rest;
	int links, flags;
};

void target_release(struct target *target)
{
	fd_release(&target->dir);
	fd_release(&target->file);
}

static int open_linkless(int dir, const char *path, int flags)
{
	struct open_how how = {.flags = (uint64_t)flags, .resolve = RESOLVE_NO_SYMLINKS};

	return or_errno(syscall(SYS_openat2, dir, path, &how, sizeof(how)));
}

int open_exactly(const char *path, int flags)
{
	return open_linkless(AT_FDCWD, path, flags | O_CLOEXEC);
}

static int read_link(int dir, const char *name, char text[PATH_MAX])
{
	int n = or_errno(readlinkat(dir, name, text, PATH_MAX));

	if (n < 0 || n == PATH_MAX)
		return n < 0 ? n : -ENAMETOOLONG;
	text[n] = '\0';
	return n;
}

static int path_of(const struct trap *trap, int fd, char path[PATH_MAX])
{
	char number[16];

	snprintf(number, sizeof(number), "%d", fd);
	return read_link(trap->warden->post->own_descriptors, number, path);
}

int descriptor_path(struct trap *trap, int fd, const char **path)
{
	char text[PATH_MAX];
	int n = path_of(trap, fd, text);

	*path = n < 0 ? NULL : arena_text(trap->arena, text);
	return n < 0 ? n : 0;
}

int resolve_start(struct trap *trap, int at)
{
	char link[48];
	int open_file = at < 0 ? -1 : trap_descriptor(trap, at); /* much quicker than /proc */

	if (open_file >= 0)
		return open_file;
	if (at == AT_FDCWD)
		snprintf(link, sizeof(link), "%d/cwd", trap->thread);
	else
		snprintf(link, sizeof(link), "%d/fd/%d", trap->thread, at);
	int fd = or_errno(openat(trap->warden->post->proc, link, O_PATH | O_CLOEXEC));

	return fd == -ENOENT ? -EBADF : fd;
}

static int move_to(struct walk *walk, int dir)
{
	if (dir < 0)
		return dir;
	fd_release(&walk->dir);
	walk->dir = dir;
	return 0;
}

/* A link such as /proc/PID/fd/N leads to a file, whatever its text says. The kernel would let the warden
 * follow its own. */
static int jump(struct walk *walk, const char *name, char *after)
{
	char folder[PATH_MAX];

	if (path_of(walk->trap, walk->dir, folder) < 0 || !str_starts(folder, "/proc/"))
		return -EACCES;
	pid_t owner = (pid_t)strtol(folder + strlen("/proc/"), NULL, 10);

	if (owner != walk->trap->thread && !tree_branch(getpid(), owner))
		return -EACCES;
	walk->rest = after + strspn(after, "/");
	return move_to(walk, or_errno(openat(walk->dir, name, O_PATH | O_CLOEXEC)));
}

/* `name` should be a link in walk->dir; `after` is what followed it, without the slash. */
static int follow(struct walk *walk, const char *name, char *after)
{
	pid_t caller = walk->trap->thread;
	char text[PATH_MAX];
	struct statfs system;
	int n = read_link(walk->dir, name, text);

	if (n < 0)
		return n == -EINVAL ? -ENOTDIR : n;
	if (++walk->links > MAX_LINKS || (walk->flags & RESOLVE_LINKLESS))
		return -ELOOP;
	if (fstatfs(walk->dir, &system) != 0)
		return -errno;
	if (system.f_type != PROC_SUPER_MAGIC) {
		/* The kernel may forbid following another user's link in a sticky folder. */
		if (faccessat(walk->dir, name, F_OK, 0) != 0 && errno == EACCES)
			return -EACCES;
	} else if (str_eq(name, "self")) {
		snprintf(text, sizeof(text), "%ld", process_status(caller, "Tgid", 10));
	} else if (str_eq(name, "thread-self")) {
		snprintf(text, sizeof(text), "%ld/task/%d", process_status(caller, "Tgid", 10), caller);
	} else if (text[0] == '/' || strchr(text, ':')) {
		return jump(walk, name, after);
	}
	walk->rest = arena_format(walk->trap->arena, "%s%s%s", text, *after ? "/" : "", after);
	return 0;
}

static int enter_one(struct walk *walk)
{
	char *name = walk->rest, *slash = strchr(name, '/');

	*slash = '\0';
	walk->rest = slash + 1 + strspn(slash + 1, "/");
	if (slash == name)
		return move_to(walk, open_exactly("/", FOLDER_HANDLE));
	int dir = or_errno(openat(walk->dir, name, FOLDER_HANDLE | O_NOFOLLOW));

	return dir == -ENOTDIR ? follow(walk, name, walk->rest) : move_to(walk, dir);
}

static bool trim_slashes(char *path)
{
	size_t n = strlen(path), kept = n;

	while (kept > 1 && path[kept - 1] == '/')
		path[--kept] = '\0';
	return kept < n;
}

/* Leaves only the last component in walk->rest, which links may have made longer than the kernel takes at once. */
static int enter_folders(struct walk *walk)
{
	for (char *slash; (slash = strrchr(walk->rest, '/'));) {
		char first = slash[1];

		slash[1] = '\0';
		int failure =
		        move_to(walk, open_linkless(walk->dir < 0 ? AT_FDCWD : walk->dir, walk->rest, FOLDER_HANDLE));

		slash[1] = first;
		if (!failure)
			walk->rest = slash + 1;
		else if ((failure != -ELOOP && failure != -ENAMETOOLONG) || (failure = enter_one(walk)) < 0)
			return failure;
	}
	return 0;
}

/* Finds the name of an open file, which is taken. */
static int locate(const struct walk *walk, int file, struct target *target)
{
	struct trap *trap = walk->trap;
	char path[PATH_MAX];
	struct stat named;

	if (file < 0)
		return file;
	target->file = file;
	int n = path_of(trap, file, path);

	if (n < 0 || fstat(file, &target->info) != 0)
		return n < 0 ? n : -errno;
	target->exists = true;
	size_t stem = (size_t)n > strlen(REMOVED) ? (size_t)n - strlen(REMOVED) : 0;
	/* Some filesystems give every file a link count of 0. */
	bool removed = str_eq(path + stem, REMOVED) &&
	               (target->info.st_nlink == 0 || ((walk->flags & RESOLVE_REMOVED) && lstat(path, &named) != 0));

	target->path = arena_copy(trap->arena, path, removed ? stem : (size_t)n);
	target->nameless = removed || path[0] != '/';
	if (target->nameless)
		return 0;
	char *slash = strrchr(path, '/');

	target->name = slash[1] ? target->path + (slash + 1 - path) : ".";
	slash[1] = '\0';
	target->dir = open_exactly(path, FOLDER_HANDLE);
	/* It may have been removed here and live on under a name that nothing tells, as in the journal. */
	if (target->dir < 0 || fstatat(target->dir, target->name, &named, AT_SYMLINK_NOFOLLOW) != 0)
		return -ENOENT;
	return same_file(&named, &target->info) ? 0 : -ENOENT;
}

static int arrive(struct walk *walk, struct target *target)
{
	char folder[PATH_MAX];
	int n = path_of(walk->trap, walk->dir, folder);

	if (n < 0)
		return n;
	size_t stem = n == 1 ? 0 : (size_t)n, size = strlen(walk->rest) + 1;
	char *path = memcpy(arena_alloc(walk->trap->arena, stem + 1 + size), folder, stem);

	path[stem] = '/';
	target->name = memcpy(path + stem + 1, walk->rest, size);
	target->path = path;
	target->dir = fd_take(&walk->dir);
	return 0;
}

/* A slash after a link has it followed where a file is looked up, and is an error where one is created. */
static bool follows(int flags, const struct target *target)
{
	return target->slash ? !(flags & RESOLVE_ENTRY) : !(flags & AT_SYMLINK_NOFOLLOW);
}

static int walk_to(struct walk *walk, struct target *target)
{
	for (;;) {
		target->slash |= trim_slashes(walk->rest);
		int failure = enter_folders(walk);

		if (failure)
			return failure;
		if (!*walk->rest)
			return locate(walk, fd_take(&walk->dir), target);
		if (str_eq(walk->rest, ".") || str_eq(walk->rest, "..")) {
			target->dotted = true;
			return locate(walk, or_errno(openat(walk->dir, walk->rest, FOLDER_HANDLE)), target);
		}
		target->exists = fstatat(walk->dir, walk->rest, &target->info, AT_SYMLINK_NOFOLLOW) == 0;
		if (!target->exists && errno != ENOENT)
			return -errno;
		if (!target->exists || !S_ISLNK(target->info.st_mode) || !follows(walk->flags, target))
			return arrive(walk, target);
		if ((failure = follow(walk, walk->rest, strchr(walk->rest, '\0'))))
			return failure;
	}
}

int resolve_text(struct trap *trap, int at, const char *path, int flags, struct target *target)
{
	struct walk walk = {trap, -1, arena_text(trap->arena, path), .flags = flags};

	if (!*path && !(flags & AT_EMPTY_PATH))
		return -ENOENT;
	int failure = *path == '/' ? 0 : move_to(&walk, resolve_start(trap, at));

	if (!failure)
		failure = walk_to(&walk, target);
	fd_release(&walk.dir);
	return failure;
}

int resolve(struct trap *trap, int at, uint64_t address, int flags, struct target *target)
{
	char path[PATH_MAX];
	int failure = trap_read_text(trap, address, path, sizeof(path));

	return failure ? failure : resolve_text(trap, at, path, flags, target);
}

int target_open(struct target *target)
{
	if (target->file >= 0)
		return 0;
	target->file = or_errno(openat(target->dir, target->name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
	return target->file < 0 ? target->file : or_errno(fstat(target->file, &target->info));
}

bool target_is_in_memory(const struct target *target)
{
	return target->nameless && (target->path[0] != '/' || str_starts(target->path, "/memfd:"));
}

bool target_is_current(struct trap *trap, const struct target *target)
{
	char folder[PATH_MAX];
	int n = path_of(trap, target->dir, folder);
	ptrdiff_t stem = strrchr(target->path, '/') - target->path;

	if (n != (stem ? stem : 1) || memcmp(folder, target->path, (size_t)n) != 0)
		return false;
	return target->exists || faccessat(target->dir, target->name, F_OK, AT_SYMLINK_NOFOLLOW | AT_EACCESS) != 0;
}

int trap_resolve(struct trap *trap, const char *path, const char **resolved)
{
	OWNED(target) struct target target = NO_TARGET;
	int failure = resolve_text(trap, AT_FDCWD, path, 0, &target);

	if (failure || (failure = target_open(&target)))
		return failure;
	*resolved = target.path;
	return fd_take(&target.file);
}
