/* The clerk is in a Landlock domain with the same rules, and asks that whether an entry is within reach. */
#include "confined/undo/clerk.h"

#include <sys/socket.h>

#include "common/os/descriptor.h"
#include "common/os/log.h"
#include "journal/fs/errand_linux.h"

/* Held open, so that no other file can come to pass for one. */
struct roots {
	int *at;
	size_t n;
};

static struct roots roots_open(struct strs paths, struct arena *arena)
{
	struct roots roots = {0};

	FOR_EACH (path, paths)
		*LIST_PUSH(arena, roots) = open(*path, O_PATH | O_CLOEXEC);
	return roots;
}

static bool is_root(struct roots roots, int dir, const char *name)
{
	struct stat entry, root;

	FOR_EACH (each, roots)
		if (fstatat(dir, name, &entry, AT_SYMLINK_NOFOLLOW) == 0 && fstat(*each, &root) == 0 &&
		    same_file(&entry, &root))
			return true;
	errno = EACCES;
	return false;
}

/* Renaming an entry to itself does nothing, and takes no permission but Landlock's to write its folder. */
static bool may_change(struct roots writable, int dir, const char *name)
{
	return renameat(dir, name, dir, name) == 0 || is_root(writable, dir, name);
}

static bool may_read(struct roots readable, int dir, const char *name)
{
	OWNED(fd) int folder = openat(dir, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return folder >= 0 || is_root(readable, dir, name);
}

static _Noreturn void serve(struct roots readable, struct roots writable)
{
	static struct errand_packet packet;

	for (;;) {
		OWNED(fd) int dir = -1, file = -1;
		struct errand *errand = &packet.errand;
		ssize_t n = receive_with_handles(STDIN_FILENO, &packet, sizeof(packet), &dir, 1, &(size_t){0});
		bool opens = errand->kind == ERRAND_OPEN;
		int result = -1;

		/* A longer path, or "..", could lead elsewhere between the check and the change. */
		if (n < (ssize_t)sizeof(*errand) || dir < 0 || errand->name[NAME_MAX] ||
		    errand->xattr[XATTR_NAME_MAX] || strchr(errand->name, '/') || str_eq(errand->name, ".."))
			_exit(0);
		if (may_change(writable, dir, errand->name) || (opens && may_read(readable, dir, errand->name)))
			result = errand_run((struct spot){dir, errand->name}, *errand,
			                    (struct bytes){packet.value, (size_t)n - sizeof(*errand)});

		int error = result < 0 ? errno ?: EACCES : 0;

		if (opens && (file = result) >= 0)
			send_with_handle(STDIN_FILENO, (struct bytes){(char *)&error, sizeof(error)}, file);
		else
			send(STDIN_FILENO, &error, sizeof(error), MSG_NOSIGNAL);
	}
}

/* It must hold neither the channel to hands nor the journals' locks. */
static _Noreturn void become_clerk(int channel, struct self_limits limits)
{
	struct arena arena = {0};
	struct err err;

	if (dup2(channel, STDIN_FILENO) < 0 || close_range(STDERR_FILENO + 1, ~0U, 0) < 0)
		_exit(1);

	struct roots readable = roots_open(limits.read, &arena), writable = roots_open(limits.write, &arena);

	limits.attributes = true;
	if (confine_self(&limits, &err))
		serve(readable, writable);
	log_line("journal", "%s", err.text);
	_exit(1);
}

bool confine_with_clerk(struct self_limits limits, struct err *err)
{
	int ends[2];
	pid_t clerk = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;

	if (clerk < 0)
		return err_system(err, "cannot start the journal's clerk");
	if (clerk == 0)
		become_clerk(ends[1], limits);
	close(ends[1]);
	errands_delegate(ends[0]);
	return confine_self(&limits, err);
}
