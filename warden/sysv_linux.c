/* System V shared memory, semaphores and queues: a session reaches only those that it made. Their numbers are
 * not reused until a counter wraps, and travel in registers, so a call on a known one is let through. */
#include <sys/ipc.h>

#include "common/os/descriptor.h"
#include "warden/warden.h"

/* A session outlives a boot, after which the numbers start again. */
static const char *key_of(struct trap *trap, int id)
{
	int call = trap->number;
	bool memory = call == SYS_shmget || call == SYS_shmat || call == SYS_shmctl;
	bool queue = call == SYS_msgget || call == SYS_msgsnd || call == SYS_msgrcv || call == SYS_msgctl;

	return arena_format(trap->arena, "%s:%s:%d", trap->warden->order.run,
	                    memory  ? "shm"
	                    : queue ? "msg"
	                            : "sem",
	                    id);
}

static int get(struct trap *trap, int flags)
{
	if (trap->number == SYS_msgget)
		return or_errno(syscall(SYS_msgget, ARG(0), flags));
	return or_errno(syscall(trap->number, ARG(0), ARG(1), flags));
}

static int64_t on_get(struct trap *trap)
{
	int flags = (int)ARG(trap->number == SYS_msgget ? 1 : 2);
	int id = (key_t)ARG(0) == IPC_PRIVATE || (flags & IPC_CREAT) ? get(trap, flags | IPC_EXCL) : -EEXIST;

	if (id >= 0)
		return trap_remember(trap, key_of(trap, id)) ? id : -ENOSPC;
	if (id != -EEXIST || ((flags & IPC_CREAT) && (flags & IPC_EXCL)))
		return id;
	id = get(trap, flags & ~IPC_CREAT);
	return id < 0 || trap_recall(trap, key_of(trap, id)) ? id : -EACCES;
}

static int64_t on_use(struct trap *trap)
{
	return trap_recall(trap, key_of(trap, (int)ARG(0))) ? TRAP_CONTINUE : -EACCES;
}

static const struct call_rule rules[] = {
        {SYS_shmget, on_get}, {SYS_shmat, on_use},  {SYS_shmctl, on_use},     {SYS_semget, on_get},
        {SYS_semop, on_use},  {SYS_semctl, on_use}, {SYS_semtimedop, on_use}, {SYS_msgget, on_get},
        {SYS_msgsnd, on_use}, {SYS_msgrcv, on_use}, {SYS_msgctl, on_use},
};

const struct call_rules sysv_rules = {rules, countof(rules)};
