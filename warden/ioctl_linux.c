/* Which ioctls a command may make, and which terminals are its own. Filesystems have ioctls that change a file
 * through a descriptor that is open only for reading, so all that is not named here is refused. */
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

#include "common/os/descriptor.h"
#include "common/os/tree.h"
#include "warden/warden.h"

#define REQUEST(request) .when = {ARG_IS(1, request)}
#define FAMILY(type) .when = {ARG_BITS(1, 0xff00, (type) << 8)}
#define FIEMAP_REQUEST 0xc020660b

/* A pseudo-terminal's number is reused once it is closed, but its inode is not: that loses its last link. */
static bool is_open(int terminal, struct stat *info)
{
	return terminal > 0 && fstat(terminal, info) == 0 && info->st_nlink > 0;
}

int terminal_find(const struct warden *warden, const struct stat *device)
{
	struct stat info;

	for (size_t i = 0; i < countof(warden->terminals) && S_ISCHR(device->st_mode); i++)
		if (is_open(warden->terminals[i], &info) && same_file(&info, device))
			return warden->terminals[i];
	return -1;
}

int terminal_of(const struct warden *warden, pid_t process)
{
	struct process_info about;
	struct stat info;

	if (!process_info(process, &about))
		return -1;
	for (size_t i = 0; i < countof(warden->terminals); i++)
		if (is_open(warden->terminals[i], &info) && info.st_rdev == about.terminal)
			return warden->terminals[i];
	return -1;
}

void terminal_keep(struct warden *warden, int handle)
{
	OWNED(fd) int terminal = handle;
	struct stat info;

	if (!is_open(terminal, &info) || terminal_find(warden, &info) >= 0)
		return;
	for (int *slot = warden->terminals; slot < warden->terminals + countof(warden->terminals); slot++) {
		if (is_open(*slot, &info))
			continue;
		if (*slot > 0)
			close(*slot);
		*slot = fd_take(&terminal);
		return;
	}
}

/* Every new pseudo-terminal is unlocked before its other end is opened. */
static int64_t on_unlock(struct trap *trap)
{
	long number = trap_descriptor_fact(trap, AT(0), "tty-index");

	if (number >= 0)
		terminal_keep(trap->warden,
		              open(arena_format(trap->arena, "/dev/pts/%ld", number), O_PATH | O_CLOEXEC));
	return TRAP_CONTINUE;
}

/* Where this fails, callers open the other end by its name. */
static int64_t on_open_peer(struct trap *trap)
{
	OWNED(fd) int master = trap_descriptor(trap, AT(0));
	int flags = (int)ARG(2);
	int terminal = master < 0 ? master : or_errno(ioctl(master, TIOCGPTPEER, flags | O_NOCTTY | O_CLOEXEC));

	return terminal < 0 ? terminal : trap_give(trap, terminal, flags & O_CLOEXEC);
}

static const struct call_rule rules[] = {
        {SYS_ioctl, .error = EPERM, REQUEST(TIOCSTI)},
        {SYS_ioctl, .error = EPERM, REQUEST(TIOCLINUX)},
        {SYS_ioctl, .error = EPERM, REQUEST(TIOCSETD)},
        {SYS_ioctl, on_unlock, REQUEST(TIOCSPTLCK)},
        {SYS_ioctl, on_open_peer, REQUEST(TIOCGPTPEER)},
        {SYS_ioctl, FAMILY('T')},

        /* These aim SIGIO. The other socket ioctls only ask, or take a capability. */
        {SYS_ioctl, .error = EPERM, REQUEST(0x8901)}, /* FIOSETOWN */
        {SYS_ioctl, .error = EPERM, REQUEST(0x8902)}, /* SIOCSPGRP */
        {SYS_ioctl, FAMILY(0x89)},

        /* These only ask, or need the file open for writing. */
        {SYS_ioctl, REQUEST(FS_IOC_GETFLAGS)},
        {SYS_ioctl, REQUEST(FS_IOC_GETVERSION)},
        {SYS_ioctl, REQUEST(FS_IOC_FSGETXATTR)},
        {SYS_ioctl, REQUEST(FIEMAP_REQUEST)},
        {SYS_ioctl, REQUEST(FICLONE)},
        {SYS_ioctl, REQUEST(FICLONERANGE)},
        {SYS_ioctl, FAMILY(0xff)}, /* pidfd */

        /* For devices that the user may grant. */
        {SYS_ioctl, FAMILY('d')},  /* graphics */
        {SYS_ioctl, FAMILY('F')},  /* NVIDIA */
        {SYS_ioctl, FAMILY(0)},    /* NVIDIA's unified memory */
        {SYS_ioctl, FAMILY('K')},  /* AMD compute */
        {SYS_ioctl, FAMILY(0xae)}, /* KVM */
        {SYS_ioctl, FAMILY('U')},  /* USB */
        {SYS_ioctl, FAMILY('V')},  /* video */
        {SYS_ioctl, .error = ENOTTY},
};

const struct call_rules ioctl_rules = {rules, countof(rules)};
