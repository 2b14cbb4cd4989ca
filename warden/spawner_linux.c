/* A seccomp filter binds the thread that installs it and all that it starts, but not the warden's other threads. */
#include "warden/spawner.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <semaphore.h>
#include <sys/ioctl.h>

#include "common/os/descriptor.h"
#include "common/os/os.h"

/* Linux 6.6: caller and warden hand each other the processor instead of waking another. */
#define NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define NOTIF_SYNC_WAKE_UP 1UL

#define STACK_SIZE (512 * KIB)
#define DESCRIPTOR_ROOM 255

struct spawner {
	const struct filter *filter;
	int listener; /* or a negated errno */
	sem_t asked, done;
	bool released;
	void (*work)(void *arg);
	void *arg;
};

static void await(sem_t *semaphore)
{
	TEMP_FAILURE_RETRY(sem_wait(semaphore));
}

void spawner_release(struct spawner *spawner)
{
	if (!spawner->released) {
		spawner->released = true;
		sem_post(&spawner->done);
	}
}

static void *spawner_main(void *arg)
{
	for (struct spawner *spawner = arg;;) {
		await(&spawner->asked);
		spawner->released = false;
		spawner->work(spawner->arg);
		spawner_release(spawner);
	}
	return NULL;
}

void spawner_run(struct spawner *spawner, void (*work)(void *arg), void *arg)
{
	spawner->work = work;
	spawner->arg = arg;
	sem_post(&spawner->asked);
	await(&spawner->done);
}

/* Without WAIT_KILLABLE_RECV, a signal would restart a call that the warden has already carried out. */
static void install(void *arg)
{
	struct spawner *spawner = arg;

	spawner->listener = or_errno(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
	                                     SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
	                                     &spawner->filter->program));
}

struct spawner *spawner_new(const struct filter *filter, int *listener, struct err *err)
{
	struct spawner *spawner = xalloc(sizeof(*spawner));

	/* Once there are two threads, growing the table of descriptors waits many milliseconds for RCU. */
	int high = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, DESCRIPTOR_ROOM);

	fd_release(&high);
	spawner->filter = filter;
	sem_init(&spawner->asked, 0, 0);
	sem_init(&spawner->done, 0, 0);
	if (!thread_start(spawner_main, spawner, STACK_SIZE)) {
		err_system(err, "starting a thread");
		free(spawner);
		return NULL;
	}
	spawner_run(spawner, install, spawner);
	*listener = spawner->listener;
	if (spawner->listener >= 0) {
		ioctl(spawner->listener, NOTIF_SET_FLAGS, NOTIF_SYNC_WAKE_UP);
		return spawner;
	}
	errno = -spawner->listener;
	if (errno == EBUSY)
		err_set(err, ERR_UNAVAILABLE,
		        "this is already inside a sandbox that traps system calls, such as another waldo, and Linux allows "
		        "only one: run waldo outside it");
	else
		err_system(err, "installing a seccomp filter, which takes Linux 6.1 or later");
	return NULL;
}
