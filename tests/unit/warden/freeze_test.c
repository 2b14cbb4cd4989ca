/* A frozen tree does nothing, whatever it is sent, and goes on afterwards. */
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "common/os/os.h"
#include "common/os/tree.h"
#include "warden/freeze.h"

#include <cmocka.h>

/* A daemon that counts, with a timer that would undo a SIGSTOP. */
static void start_counter(_Atomic long *count)
{
	timer_t timer;

	if (fork() != 0)
		return;
	if (setsid() < 0 || fork() != 0)
		_exit(0);
	alarm(60);
	timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT}, &timer);
	timer_settime(timer, 0, &(struct itimerspec){{0, 1000000}, {0, 1000000}}, NULL);
	for (;; usleep(100))
		++*count;
}

static bool advances(_Atomic long *count, int64_t patience_ms)
{
	long before = *count;

	for (int64_t end = clock_ms() + patience_ms; *count == before && clock_ms() < end;)
		clock_sleep_us(1000);
	return *count != before;
}

static void a_daemon_is_frozen_thawed_and_killed(UNUSED void **state)
{
	OWNED(arena) struct arena arena = {0};
	_Atomic long *count = mmap(NULL, sizeof(*count), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
	start_counter(count);
	assert_true(advances(count, 30000));
	struct freeze *freeze = freeze_begin();

	assert_false(advances(count, 100));
	freeze_end(freeze);
	assert_true(advances(count, 30000));

	freeze = freeze_begin();
	tree_kill((struct pids){0}, NULL, NULL);
	freeze_end(freeze);
	assert_int_equal(tree_descendants(&arena).n, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(a_daemon_is_frozen_thawed_and_killed)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
