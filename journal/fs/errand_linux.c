#include "journal/fs/errand_linux.h"

#include <sys/socket.h>
#include <sys/xattr.h>

#include "common/os/descriptor.h"

/* Like the confinement that calls for it, this holds for the whole process. */
static int clerk = -1;

void errands_delegate(int channel)
{
	clerk = channel;
}

char *xattr_path(struct spot spot)
{
	return xformat("/proc/self/fd/%d/%s", (int)spot.dir, *spot.name ? spot.name : ".");
}

static int open_lifted(int dir, const char *name, int flags)
{
	struct stat st;

	if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(st.st_mode) ||
	    fchmodat(dir, name, st.st_mode | S_IRUSR | S_IWUSR, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;

	int file = openat(dir, name, flags | OPEN_FLAGS, 0600);

	if (fchmodat(dir, name, st.st_mode, AT_SYMLINK_NOFOLLOW) < 0)
		fd_release(&file);
	return file;
}

static int perform(struct spot spot, const struct errand *errand, struct bytes value)
{
	OWNED(mem) char *path = *errand->xattr ? xattr_path(spot) : NULL;
	struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {errand->first, errand->second}};
	int dir = (int)spot.dir;

	switch (errand->kind) {
	case ERRAND_MODE:
		return fchmodat(dir, spot.name, (mode_t)errand->first & ALLPERMS, AT_SYMLINK_NOFOLLOW);
	case ERRAND_TIME:
		return utimensat(dir, spot.name, times, AT_SYMLINK_NOFOLLOW);
	case ERRAND_OWNER:
		return fchownat(dir, spot.name, (uid_t)errand->first, (gid_t)errand->second, AT_SYMLINK_NOFOLLOW);
	case ERRAND_SET_XATTR:
		return lsetxattr(path ?: "", errand->xattr, value.at, value.n, 0);
	case ERRAND_REMOVE_XATTR:
		return lremovexattr(path ?: "", errand->xattr);
	case ERRAND_OPEN:
		return open_lifted(dir, spot.name, (int)errand->first);
	}
	errno = EINVAL;
	return -1;
}

int errand_run(struct spot spot, struct errand errand, struct bytes value)
{
	OWNED(buf) struct buf packet = {0};
	int error = EIO, file = 0;

	if (clerk < 0)
		return perform(spot, &errand, value);
	if (snprintf(errand.name, sizeof(errand.name), "%s", spot.name) > NAME_MAX) {
		errno = ENAMETOOLONG;
		return -1;
	}
	buf_add(&packet, &errand, sizeof(errand));
	buf_add(&packet, value.at, value.n);
	if (send_with_handle(clerk, buf_bytes(&packet), (int)spot.dir))
		receive_with_handles(clerk, &error, sizeof(error), &file, 1, &(size_t){0});
	errno = error;
	return error ? -1 : file;
}
