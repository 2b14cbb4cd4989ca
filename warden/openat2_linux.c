/* openat2 has its flags in memory, so it is never let through. The kernel applies its limits on resolving, and the path
 * that it arrives at is opened as any other. */
#include <limits.h>
#include <linux/openat2.h>

#include "common/os/paths.h"
#include "rules/lists.h"
#include "warden/filter.h"
#include "warden/open.h"

#define HOW_MAX 4096
#define MAX_LINKS 40

/* A newer caller's may be longer, as long as it asks for nothing new. */
static int read_how(struct trap *trap, struct open_how *how)
{
	char all[HOW_MAX] = {0};

	if (ARG(3) < sizeof(*how) || ARG(3) > sizeof(all))
		return ARG(3) < sizeof(*how) ? -EINVAL : -E2BIG;
	if (trap_read(trap, ARG(2), all, ARG(3)) < 0)
		return -EFAULT;
	for (size_t i = sizeof(*how); i < ARG(3); i++)
		if (all[i])
			return -E2BIG;
	memcpy(how, all, sizeof(*how));

	/* The kernel checks the flags before it finds the path empty. */
	return syscall(SYS_openat2, AT_FDCWD, "", how, sizeof(*how)) < 0 && errno != ENOENT ? -errno : 0;
}

static int find(struct trap *trap, int start, const char *path, int flags, uint64_t limits, const char **found)
{
	struct open_how how = {(unsigned)(flags | O_PATH | O_CLOEXEC), .resolve = limits | RESOLVE_NO_MAGICLINKS};
	OWNED(fd) int fd = or_errno(syscall(SYS_openat2, start, path, &how, sizeof(how)));

	return fd < 0 ? fd : descriptor_path(trap, fd, found);
}

/* For a file that may be yet to make: its folder, and its name. A link there is spelled out, and found in turn. */
static int find_new(struct trap *trap, int start, const char *path, bool last_stays, uint64_t limits,
                    const char **found)
{
	for (int links = 0; links < MAX_LINKS; links++) {
		const char *name = path + strlen(path);
		char text[PATH_MAX] = "";

		while (name > path && name[-1] == '/')
			name--;
		while (name > path && name[-1] != '/')
			name--;
		const char *folder = arena_copy(trap->arena, path, (size_t)(name - path));
		int failure = *name ? find(trap, start, *folder ? folder : ".", O_DIRECTORY, limits, found) : -ENOENT;

		if (failure)
			return failure;
		*found = arena_format(trap->arena, "%s/%s", *found, name);
		if (last_stays || strchr(name, '/') || readlink(*found, text, sizeof(text) - 1) < 0)
			return 0;
		path = arena_format(trap->arena, "%s%s", *text == '/' ? "" : folder, text);
	}
	return -ELOOP;
}

/* The kernel takes "self" in /proc for the warden, so there the caller's own path stands. */
static int apply_limits(struct trap *trap, uint64_t limits, struct opening *call)
{
	OWNED(fd)
	int start = *call->path == '/' && !(limits & RESOLVE_IN_ROOT) ? AT_FDCWD : resolve_start(trap, call->at);
	bool last_stays = (call->flags & O_NOFOLLOW) || ((call->flags & O_CREAT) && (call->flags & O_EXCL));
	bool slash = glob_matches("*/", call->path);
	const char *found;

	if (start < 0 && start != AT_FDCWD)
		return start;
	int failure = find(trap, start, call->path, last_stays ? O_NOFOLLOW : 0, limits, &found);

	if ((failure == -ENOENT || slash) && (call->flags & O_CREAT))
		failure = find_new(trap, start, call->path, last_stays, limits, &found);
	if (failure)
		return failure;
	if (!path_within(found, arena_format(trap->arena, "/proc/%d", getpid())))
		*call = (struct opening){AT_FDCWD, found, call->flags, call->mode, RESOLVE_LINKLESS};
	else if (limits & RESOLVE_IN_ROOT)
		call->path += strspn(call->path, "/");
	return 0;
}

/* No descriptor of O_PATH can be handed to a caller, so it gets one for reading where that is harmless. Otherwise it is
 * told to fall back on openat. */
static int64_t open_place(struct trap *trap, struct opening call)
{
	OWNED(target) struct target target = NO_TARGET;
	int failure = resolve_text(trap, call.at, call.path,
	                           call.lookup | (call.flags & O_NOFOLLOW ? AT_SYMLINK_NOFOLLOW : 0), &target);

	if (failure || !target.exists)
		return failure ? failure : -ENOENT;
	if ((call.flags & O_DIRECTORY) && !S_ISDIR(target.info.st_mode))
		return -ENOTDIR;
	if (!S_ISDIR(target.info.st_mode) && !S_ISREG(target.info.st_mode))
		return -ENOSYS;
	call.flags &= ~O_PATH;

	int64_t result = open_any(trap, &call);

	return result == -EACCES ? -ENOSYS : result;
}

int64_t on_openat2(struct trap *trap)
{
	char path[PATH_MAX];
	struct open_how how;
	int failure = read_how(trap, &how);

	if (failure || (failure = trap_read_text(trap, ARG(1), path, sizeof(path))))
		return failure;
	struct opening call = {AT(0), path, (int)how.flags, (mode_t)how.mode};

	if (how.resolve && (failure = apply_limits(trap, how.resolve, &call)))
		return failure;
	return call.flags & O_PATH ? open_place(trap, call) : open_any(trap, &call);
}
