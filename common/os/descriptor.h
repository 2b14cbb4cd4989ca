/* Descriptors, and results in the kernel's style: a value, or a negated errno. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/base.h"

/* For OWNED(fd). Any negative value is no descriptor. */
static inline void fd_release(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static inline int fd_take(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

/* Lets this process open as many as its hard limit allows. */
static inline bool fd_raise_limit(struct rlimit *former)
{
	return getrlimit(RLIMIT_NOFILE, former) == 0 &&
	       setrlimit(RLIMIT_NOFILE, &(struct rlimit){former->rlim_max, former->rlim_max}) == 0;
}

static inline int or_errno(long result)
{
	return result < 0 ? -errno : (int)result;
}

static inline bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Reads an entry's inode and birth time, which together tell it from any later file. The name "" is `dir` itself. */
static inline bool identify(int dir, const char *name, struct statx *info)
{
	return statx(dir, name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, STATX_INO | STATX_BTIME, info) == 0;
}

/* The path that leads to an open file itself, whatever has become of its name. */
struct fd_path {
	char text[32];
};

static inline struct fd_path fd_path(int fd)
{
	struct fd_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

#define MESSAGE_MAX_HANDLES 16

/* One datagram or some of a stream, with the descriptors that go along. Those that arrive past `room` are closed. */
ssize_t receive_with_handles(int channel, void *into, size_t size, int *handles, size_t room, size_t *count);
ssize_t send_with_handles(int channel, struct bytes bytes, const int *handles, size_t count);
bool send_with_handle(int channel, struct bytes bytes, int handle); /* whether all of it went */

struct sockaddr_un abstract_address(const char *name);
