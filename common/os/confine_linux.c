/* A service confines itself: Landlock for files, seccomp for all else. */
#include "common/os/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/os/confine_landlock.h"

/* The calls that a service without files may make whatever their arguments. */
extern const char common_os_data_confine_calls_txt[];
extern const char common_os_data_confine_attribute_calls_txt[];

#define INT_IS(index, value) \
	{ \
		index, SCMP_CMP_MASKED_EQ, UINT32_MAX, value \
	}
#define BITS_ARE(index, mask, value) \
	{ \
		index, SCMP_CMP_MASKED_EQ, mask, value \
	}
#define SOCKET_TYPE 0xf

enum { ALWAYS = ~0, IF_OPEN = 1 << SELF_NETWORK_OPEN, IF_ACCEPTS = IF_OPEN | 1 << SELF_NETWORK_ACCEPTS };

static const struct permitted {
	int call, networks;
	struct scmp_arg_cmp when[2]; /* those with an `op` */
} permitted[] = {
        /* Before ABI 3, O_RDONLY | O_TRUNC empties any file that Landlock lets be read. With the fourth access mode,
         * which neither reads nor writes, Landlock lets any file be opened. */
        {SCMP_SYS(openat), ALWAYS, {BITS_ARE(2, O_ACCMODE | O_TRUNC, O_RDONLY)}},
        {SCMP_SYS(openat), ALWAYS, {BITS_ARE(2, O_ACCMODE, O_WRONLY)}},
        {SCMP_SYS(openat), ALWAYS, {BITS_ARE(2, O_ACCMODE, O_RDWR)}},
        {SCMP_SYS(clone), ALWAYS, {BITS_ARE(0, CLONE_THREAD, CLONE_THREAD)}},
        {SCMP_SYS(prlimit64), ALWAYS, {INT_IS(0, 0)}},
        {SCMP_SYS(ioctl), ALWAYS, {INT_IS(1, FIONREAD)}},
        {SCMP_SYS(ioctl), ALWAYS, {INT_IS(1, FIONBIO)}},
        {SCMP_SYS(ioctl), ALWAYS, {INT_IS(1, FICLONE)}},
        /* Not F_SETOWN, which aims a signal. */
        {SCMP_SYS(fcntl), ALWAYS, {BITS_ARE(1, UINT32_MAX & ~7U, 0)}},
        {SCMP_SYS(fcntl), ALWAYS, {INT_IS(1, F_DUPFD_CLOEXEC)}},
        {SCMP_SYS(fcntl), ALWAYS, {INT_IS(1, F_SETLEASE)}},
        {SCMP_SYS(fcntl), ALWAYS, {INT_IS(1, F_SETSIG)}},
        /* A datagram pair could be sent from to any socket's path. */
        {SCMP_SYS(socketpair), ALWAYS, {BITS_ARE(1, SOCKET_TYPE, SOCK_STREAM)}},
        {SCMP_SYS(sendto), ALWAYS, {BITS_ARE(3, MSG_FASTOPEN, 0)}},
        {SCMP_SYS(sendmsg), ALWAYS, {BITS_ARE(2, MSG_FASTOPEN, 0)}},
        {SCMP_SYS(socket), IF_OPEN, {INT_IS(0, AF_INET)}},
        {SCMP_SYS(socket), IF_OPEN, {INT_IS(0, AF_INET6)}},
        {SCMP_SYS(socket), IF_OPEN, {INT_IS(0, AF_NETLINK), INT_IS(2, NETLINK_ROUTE)}},
        {SCMP_SYS(connect), IF_OPEN},
        {SCMP_SYS(bind), IF_OPEN},
        {SCMP_SYS(accept), IF_ACCEPTS},
        {SCMP_SYS(accept4), IF_ACCEPTS},
        {SCMP_SYS(sendmmsg), IF_OPEN},
};

static bool permit_listed(scmp_filter_ctx filter, const char *list)
{
	OWNED(mem) char *names = xstrdup(list);
	char *rest = NULL;

	for (char *name = strtok_r(names, " \n", &rest); name; name = strtok_r(NULL, " \n", &rest))
		if (seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(name), 0) != 0)
			return false;
	return true;
}

static bool permit_few(scmp_filter_ctx filter, const struct self_limits *limits)
{
	for (const struct permitted *row = permitted; row < permitted + countof(permitted); row++)
		if ((row->networks & 1 << limits->network) &&
		    seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, row->call, !!row->when[0].op + !!row->when[1].op,
		                           row->when) != 0)
			return false;
	/* abort() signals its own process, and libc falls back from clone3 only on ENOSYS. */
	return seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(tgkill), 1, SCMP_A0(SCMP_CMP_EQ, getpid())) == 0 &&
	       seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0) == 0 &&
	       permit_listed(filter, common_os_data_confine_calls_txt) &&
	       (!limits->attributes || permit_listed(filter, common_os_data_confine_attribute_calls_txt));
}

static bool forbid_network(scmp_filter_ctx filter)
{
	return seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(socket), 1, SCMP_A0(SCMP_CMP_NE, AF_UNIX)) ==
	               0 &&
	       seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(io_uring_setup), 0) == 0;
}

static bool limit_calls(const struct self_limits *limits, struct err *err)
{
	scmp_filter_ctx filter = xchecked(seccomp_init(limits->all_files ? SCMP_ACT_ALLOW : SCMP_ACT_ERRNO(EPERM)));
	bool built = limits->all_files ? limits->network == SELF_NETWORK_OPEN || forbid_network(filter)
	                               : permit_few(filter, limits);
	bool loaded = built && seccomp_load(filter) == 0;

	seccomp_release(filter);
	return loaded || err_set(err, ERR_UNAVAILABLE, "the kernel refused a seccomp filter");
}

static bool limit_files(const struct self_limits *limits, struct err *err)
{
	OWNED(ruleset) struct ruleset ruleset = {.fd = -1};

	if (!ruleset_make(&ruleset, landlock_abi(), true, err))
		return false;
	FOR_EACH (path, limits->read)
		ruleset_allow_path(&ruleset, *path, RIGHTS_READ);
	FOR_EACH (path, limits->write)
		ruleset_allow_path(&ruleset, *path, RIGHTS_WRITE & ~LANDLOCK_ACCESS_FS_EXECUTE);
	return ruleset_enforce(&ruleset) || err_system(err, "entering a Landlock domain");
}

/* Any other failure would say nothing of confinement. */
static bool refused(long result)
{
	return result < 0 && (errno == EPERM || errno == EACCES);
}

static bool refused_descriptor(int fd)
{
	if (fd >= 0)
		close(fd);
	return refused(fd);
}

static void note(struct attempts *attempts, struct arena *arena, const char *what, bool denied)
{
	*LIST_PUSH(arena, *attempts) = (struct attempt){what, denied};
}

/* What Landlock denies. */
static void try_files(struct attempts *attempts, struct arena *arena, const char *canary)
{
	if (canary) {
		note(attempts, arena, "read a user's file", refused_descriptor(open(canary, O_RDONLY | O_CLOEXEC)));
		note(attempts, arena, "write a user's file", refused_descriptor(open(canary, O_WRONLY | O_CLOEXEC)));
	}
	note(attempts, arena, "list the root folder", refused_descriptor(open("/", O_RDONLY | O_CLOEXEC)));
}

/* What seccomp denies. */
static void try_calls(struct attempts *attempts, struct arena *arena, const struct self_limits *limits)
{
	char *none[] = {"", NULL};

	if (limits->network != SELF_NETWORK_OPEN)
		note(attempts, arena, "open a network socket", refused_descriptor(socket(AF_INET, SOCK_STREAM, 0)));
	if (limits->all_files)
		return;
	/* Where these two are allowed, the empty path gives ENOENT instead. */
	if (!limits->attributes)
		note(attempts, arena, "change a file's mode", refused(chmod("", 0)));
	note(attempts, arena, "start a program", refused(execve("", none, none + 1)));
	note(attempts, arena, "open a local socket", refused_descriptor(socket(AF_UNIX, SOCK_STREAM, 0)));
	note(attempts, arena, "signal another process", refused(kill(getppid(), 0)));
}

struct attempts confine_probe(const struct self_limits *limits, const char *canary, struct arena *arena)
{
	struct attempts attempts = {0};

	if (!limits->all_files)
		try_files(&attempts, arena, canary);
	try_calls(&attempts, arena, limits);
	return attempts;
}

/* A kernel that takes filters gets as far as reading this one. */
static bool has_seccomp(void)
{
	return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) < 0 && errno == EFAULT;
}

bool confine_self(const struct self_limits *limits, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct attempts attempts = {0};

	if (!limits->all_files && !capabilities_shed())
		return err_system(err, "giving up root's capabilities");
	if (!limits->all_files && landlock_abi() >= (limits->moves ? LANDLOCK_LEAST_ABI : 1)) {
		if (!limit_files(limits, err))
			return false;
		try_files(&attempts, &arena, NULL);
	}
	if (has_seccomp()) {
		if (!limit_calls(limits, err))
			return false;
		try_calls(&attempts, &arena, limits);
	}
	return attempts_all_denied(attempts, err) || err_context(err, "confinement does not hold");
}

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#include <sys/prctl.h>

/* The leak check traces its own process, which a service without files cannot: even prctl is refused to it. */
int __lsan_is_turned_off(void)
{
	return prctl(PR_GET_SECCOMP) < 0;
}
#endif
