/* Getting hold of a caller's open files. */
#include "common/os/descriptor.h"
#include "common/os/file.h"
#include "common/os/tree.h"
#include "warden/warden.h"

#define SPARE_NUMBERS 256

/* Before Linux 6.9 only a thread group's leader has a pidfd; its other threads nearly always share its table. */
static int open_pidfd(pid_t thread)
{
	long pidfd = syscall(SYS_pidfd_open, thread, PIDFD_OF_THREAD);

	if (pidfd < 0)
		pidfd = syscall(SYS_pidfd_open, thread, 0);
	return or_errno(pidfd >= 0 ? pidfd : syscall(SYS_pidfd_open, process_status(thread, "Tgid", 10), 0));
}

int trap_descriptor(struct trap *trap, int fd)
{
	struct warden *warden = trap->warden;

	if (warden->pidfd_thread == trap->thread) {
		int file = or_errno(syscall(SYS_pidfd_getfd, warden->pidfd, fd, 0));

		if (file >= 0)
			return file;
	}
	fd_release(&warden->pidfd);
	warden->pidfd = open_pidfd(trap->thread);
	warden->pidfd_thread = trap->thread;
	return warden->pidfd < 0 ? warden->pidfd : or_errno(syscall(SYS_pidfd_getfd, warden->pidfd, fd, 0));
}

long trap_descriptor_fact(struct trap *trap, int fd, const char *field)
{
	OWNED(buf) struct buf info = {0};
	const char *label = arena_format(trap->arena, "\n%s:", field);

	file_read(arena_format(trap->arena, "/proc/%d/fdinfo/%d", trap->thread, fd), 4 * KIB, &info, IGNORED);

	const char *line = strstr(buf_text(&info), label);

	return line ? strtol(line + strlen(label), NULL, 10) : -EBADF;
}

/* Giving would close what another thread has put there meanwhile. But the kernel hands out the lowest number, so with
 * many lower ones free, none gets that far. */
int trap_spare_number(struct trap *trap, int first, int count)
{
	struct strs open = folder_names(arena_format(trap->arena, "/proc/%d/fd", trap->thread), trap->arena);

	for (int number = first + count - 1; number >= first && open.n + SPARE_NUMBERS < (size_t)number; number--)
		if (open.n && !strs_has(open, arena_format(trap->arena, "%d", number)))
			return number;
	return -1;
}
