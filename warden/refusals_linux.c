/* Calls that a command may not make, because they would act where neither Landlock nor the warden looks. */
#include <errno.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>

#include "warden/filter.h"

#define NAMESPACES \
	(CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET)

/* The warden could not read the calls of a process that is not dumpable; agents that ask must not fail. */
static int64_t stay_dumpable(UNUSED struct trap *trap)
{
	return 0;
}

static const struct call_rule rules[] = {
        /* ENOSYS where callers have a fallback for an older kernel. */
        {SYS_io_uring_setup, .error = ENOSYS},
        {SYS_io_uring_enter, .error = ENOSYS},
        {SYS_io_uring_register, .error = ENOSYS},
        {SYS_clone3, .error = ENOSYS},
        {SYS_add_key, .error = ENOSYS},
        {SYS_request_key, .error = ENOSYS},
        {SYS_keyctl, .error = ENOSYS},
        {SYS_mq_open, .error = ENOSYS},
        {SYS_mq_unlink, .error = ENOSYS},

        /* Paths must mean the same to the command and to its warden. */
        {SYS_clone, .when = {ARG_BITS(0, NAMESPACES, 0)}},
        {SYS_unshare, .when = {ARG_BITS(0, NAMESPACES | CLONE_NEWTIME, 0)}},
        {SYS_setns, .error = EPERM},
        {SYS_chroot, .error = EPERM},
        {SYS_pivot_root, .error = EPERM},
        {SYS_mount, .error = EPERM},
        {SYS_umount2, .error = EPERM},
        {SYS_open_tree, .error = EPERM},
        {SYS_move_mount, .error = EPERM},
        {SYS_fsopen, .error = EPERM},
        {SYS_fsconfig, .error = EPERM},
        {SYS_fsmount, .error = EPERM},
        {SYS_fspick, .error = EPERM},
        {SYS_mount_setattr, .error = EPERM},
        {SYS_open_by_handle_at, .error = EPERM},
        {SYS_fanotify_init, .error = EPERM},

        {SYS_bpf, .error = EPERM},
        {SYS_perf_event_open, .error = EPERM},
        {SYS_userfaultfd, .error = EPERM},
        {SYS_syslog, .error = EPERM},
        {SYS_process_mrelease, .error = EPERM},
#ifdef SYS_uselib
        {SYS_uselib, .error = EPERM},
#endif

        /* Once its warden is dead, a command could otherwise answer its own calls. */
        {SYS_seccomp, .when = {ARG_BITS(1, SECCOMP_FILTER_FLAG_NEW_LISTENER, 0)}},
        {SYS_seccomp, .error = EBUSY},

        {SYS_prctl, stay_dumpable, .when = {ARG_IS(0, PR_SET_DUMPABLE), ARG_IS(1, 0)}},
        {SYS_prctl},

        /* Newer than Linux 6.1, and harmless. */
        {451}, /* cachestat */
        {453}, /* map_shadow_stack */
        {454}, /* futex_wake */
        {455}, /* futex_wait */
        {456}, /* futex_requeue */
        {457}, /* statmount */
        {458}, /* listmount */
        {462}, /* mseal */
};

const struct call_rules refusal_rules = {rules, countof(rules)};
