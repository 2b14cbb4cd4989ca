/* Freezes by ptrace. SIGSTOP would be seen by a shell's job control, and undone by a timer that sends
 * SIGCONT. The tracer is a thread, because a tracer's exit lets all go on as they were. */
#include "warden/freeze.h"

#include <pthread.h>
#include <signal.h>
#include <sys/ptrace.h>

#include "common/os/os.h"
#include "common/os/tree.h"

struct freeze {
	pthread_t tracer;
	pthread_barrier_t turn; /* met once when all is still, and again to let go */
	struct arena arena;
	struct pids seen, stopped;
};

static void hold(struct freeze *freeze, pid_t process, pid_t thread)
{
	struct process_info info;

	*LIST_PUSH(&freeze->arena, freeze->seen) = thread;
	if (ptrace(PTRACE_SEIZE, thread, 0, 0) == 0) {
		ptrace(PTRACE_INTERRUPT, thread, 0, 0);
		return;
	}
	/* It is under a debugger, which is frozen too and so cannot resume it from a signal. */
	if (process_info(thread, &info) && !strchr("tTZ", info.state) && tgkill(process, thread, SIGSTOP) == 0)
		*LIST_PUSH(&freeze->arena, freeze->stopped) = process;
}

/* Whether all was still already. One that sleeps in the kernel stops before it runs its own code. */
static bool hold_all(struct freeze *freeze)
{
	OWNED(arena) struct arena arena = {0};
	struct pids tree = tree_descendants(&arena);
	struct process_info info;
	bool still = true;

	FOR_EACH (process, tree) {
		struct pids threads = process_threads(*process, &arena);

		FOR_EACH (thread, threads) {
			if (!pids_has(freeze->seen, *thread)) {
				hold(freeze, *process, *thread);
				still = false;
			} else if (process_info(*thread, &info) && info.state == 'R' && kill(*process, 0) == 0) {
				still = false;
			}
		}
	}
	return still;
}

static void *trace(void *arg)
{
	struct freeze *freeze = arg;

	/* A child that was being forked during the first still pass shows in the second. */
	for (int still = 0; still < 2; clock_sleep_us(200))
		still = hold_all(freeze) ? still + 1 : 0;
	pthread_barrier_wait(&freeze->turn);
	pthread_barrier_wait(&freeze->turn);
	return NULL;
}

struct freeze *freeze_begin(void)
{
	struct freeze *freeze = xalloc(sizeof(*freeze));

	pthread_barrier_init(&freeze->turn, NULL, 2);
	if (pthread_create(&freeze->tracer, NULL, trace, freeze) != 0) {
		tree_kill((struct pids){0}, NULL, NULL);
		die("a job could not be paused, and was ended");
	}
	pthread_barrier_wait(&freeze->turn);
	return freeze;
}

void freeze_end(struct freeze *freeze)
{
	if (!freeze)
		return;
	pthread_barrier_wait(&freeze->turn);
	pthread_join(freeze->tracer, NULL);
	FOR_EACH (process, freeze->stopped)
		kill(*process, SIGCONT);
	pthread_barrier_destroy(&freeze->turn);
	arena_release(&freeze->arena);
	free(freeze);
}
