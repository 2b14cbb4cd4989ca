/* The calls that act on another process. A signal within the command's own tree is let through, so that it shows
 * its true sender; one to another job of the session, or to a granted process, is for hands to judge and send. */
#include <fcntl.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/resource.h>

#include "common/os/descriptor.h"
#include "common/os/tree.h"
#include "warden/warden.h"

#define IOPRIO_OF_PROCESS 1

static bool in_tree(const struct trap *trap, pid_t process)
{
	return process == trap->thread || tree_branch(getpid(), process) != 0;
}

static bool is_gone(pid_t process)
{
	return kill(process, 0) != 0 && errno == ESRCH;
}

/* All of a group's members descend from one setsid, so any of them tells whose it is. */
static pid_t member_of(struct trap *trap, pid_t group)
{
	if (getpgid(group) == group)
		return group;
	struct pids all = process_all(trap->arena);

	FOR_EACH (each, all)
		if (getpgid(*each) == group)
			return *each;
	return 0;
}

/* `whom` is a process, or a group negated. TRAP_CONTINUE for the command's own; else one of its processes, or the
 * failure. */
static int find_outsider(struct trap *trap, pid_t whom)
{
	if (whom == 0)
		return TRAP_CONTINUE;
	if (whom == -1 || whom == INT32_MIN)
		return -EPERM;
	pid_t process = whom > 0 ? whom : member_of(trap, -whom);

	if (process && in_tree(trap, process))
		return TRAP_CONTINUE;
	return !process || is_gone(process) ? -ESRCH : process;
}

static int64_t route(struct trap *trap, pid_t whom, int signal)
{
	int process = find_outsider(trap, whom);

	if (process < 0)
		return process;
	hold_keep(trap, false);
	warden_report(trap->warden, MSG(warden_signal, (int64_t)trap->id, process, whom < 0, signal));
	return TRAP_ANSWERED;
}

void signal_conclude(struct warden *warden, const struct warden_signal *sent)
{
	OWNED(arena) struct arena arena = {0};
	const char *number = arena_format(&arena, "%d", (pid_t)sent->process);
	struct trap trap;

	if (!hold_take(warden, (uint64_t)sent->call, &trap))
		return;
	trap.arena = &arena;
	if (sent->refused && !sent->group && trap_await(&trap, (struct warden_want){CAP_SIGNAL, number}))
		return;
	if (sent->refused)
		warden_deny(warden, CAP_SIGNAL, number);
	trap_answer(&trap, sent->refused ? -EPERM : -sent->error);
}

static int64_t on_kill(struct trap *trap)
{
	return route(trap, (pid_t)ARG(0), (int)ARG(1));
}

/* For the calls that take a process, or one of its threads, as an argument: they stay within the tree. */
static int64_t only_own(struct trap *trap)
{
	pid_t process = (pid_t)ARG(trap->number == SYS_setpriority || trap->number == SYS_ioprio_set ? 1 : 0);

	if (process <= 0 || in_tree(trap, process))
		return TRAP_CONTINUE;
	return is_gone(process) ? -ESRCH : -EPERM;
}

/* Never let through, since the descriptor could be swapped. A process that has been reaped shows as -1 in the caller's,
 * so the second look tells that the warden's own is of the same one. */
static int64_t on_pidfd_signal(struct trap *trap)
{
	pid_t process = (pid_t)trap_descriptor_fact(trap, AT(0), "Pid");
	OWNED(fd) int pidfd = process > 0 ? (int)syscall(SYS_pidfd_open, process, 0) : -1;

	if (pidfd < 0 && process > 0)
		pidfd = (int)syscall(SYS_pidfd_open, process, PIDFD_OF_THREAD);
	if (pidfd < 0 || trap_descriptor_fact(trap, AT(0), "Pid") != process)
		return process == -EBADF ? -EBADF : -ESRCH;
	if ((unsigned)ARG(3) != 0)
		return -EINVAL;
	int64_t result = route(trap, process, (int)ARG(1));

	if (result != TRAP_CONTINUE)
		return result;
	return or_errno(syscall(SYS_pidfd_send_signal, pidfd, (int)ARG(1), NULL, 0));
}

/* Landlock would refuse it too, but could not say what to do instead. */
static int64_t on_attach(struct trap *trap)
{
	int outsider = (pid_t)ARG(1) > 0 ? find_outsider(trap, (pid_t)ARG(1)) : TRAP_CONTINUE;

	if (outsider < 0)
		return outsider;
	warden_deny(trap->warden, CAP_UNCONFINED, arena_format(trap->arena, "tracing process %d", outsider));
	return -EPERM;
}

/* A file's owner is sent SIGIO, or any signal chosen by F_SETSIG. */
static int64_t on_set_owner(struct trap *trap)
{
	int outsider = find_outsider(trap, (pid_t)ARG(2));

	return outsider < 0 ? outsider : -EPERM;
}

static int64_t on_set_owner_ex(struct trap *trap)
{
	OWNED(fd) int file = trap_descriptor(trap, AT(0));
	struct f_owner_ex owner;

	if (file < 0 || trap_read(trap, ARG(2), &owner, sizeof(owner)) < 0)
		return file < 0 ? file : -EFAULT;
	if (owner.pid < 0 || find_outsider(trap, owner.type == F_OWNER_PGRP ? -owner.pid : owner.pid) != TRAP_CONTINUE)
		return -EPERM;
	return or_errno(fcntl(file, F_SETOWN_EX, &owner));
}

#define ON_ITSELF(call) \
	{ \
		call, .when = { ARG_IS(0, 0) } \
	}

static const struct call_rule rules[] = {
        {SYS_kill, on_kill},
        {SYS_pidfd_send_signal, on_pidfd_signal},
        {SYS_tkill, only_own, .without = TRAIT_SCOPED},
        {SYS_tgkill, only_own, .without = TRAIT_SCOPED},
        {SYS_rt_sigqueueinfo, only_own, .without = TRAIT_SCOPED},
        {SYS_rt_tgsigqueueinfo, only_own, .without = TRAIT_SCOPED},

        {SYS_ptrace, on_attach, .when = {ARG_IS(0, PTRACE_ATTACH)}},
        {SYS_ptrace, on_attach, .when = {ARG_IS(0, PTRACE_SEIZE)}},
        {SYS_ptrace},

        {SYS_fcntl, on_set_owner, .when = {ARG_IS(1, F_SETOWN)}},
        {SYS_fcntl, on_set_owner_ex, .when = {ARG_IS(1, F_SETOWN_EX)}},
        /* A lease would hold up the user's programs, and the warden. */
        {SYS_fcntl, .error = EINVAL, .when = {ARG_IS(1, F_SETLEASE)}},
        /* The two ranges of commands that Linux 6.1 has. A later one, such as a delegation, could do the same. */
        {SYS_fcntl, .when = {ARG_BITS(1, UINT32_MAX & ~63U, 0)}},
        {SYS_fcntl, .when = {ARG_BITS(1, UINT32_MAX & ~15U, F_SETLEASE)}},
        {SYS_fcntl, .error = EINVAL},

        ON_ITSELF(SYS_prlimit64),
        {SYS_prlimit64, .when = {ARG_BITS(2, UINT64_MAX, 0)}},
        {SYS_prlimit64, only_own},
        ON_ITSELF(SYS_sched_setaffinity),
        {SYS_sched_setaffinity, only_own},
        {SYS_sched_setscheduler, only_own},
        {SYS_sched_setparam, only_own},
        {SYS_sched_setattr, only_own},
        {SYS_setpriority, only_own, .when = {ARG_IS(0, PRIO_PROCESS)}},
        {SYS_setpriority, .when = {ARG_IS(0, PRIO_PGRP), ARG_IS(1, 0)}},
        {SYS_ioprio_set, only_own, .when = {ARG_IS(0, IOPRIO_OF_PROCESS)}},
};

const struct call_rules signal_rules = {rules, countof(rules)};
