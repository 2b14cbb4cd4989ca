/* Getting hold of a caller's open files. */
#include <fcntl.h>

#include "common/os/descriptor.h"
#include "common/os/tree.h"
#include "warden/warden.h"

#define PIDFD_OF_THREAD O_EXCL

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
