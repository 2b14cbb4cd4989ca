#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "warden/freeze.h"
#include "warden/warden.h"

#include <cmocka.h>

/* A pause finds it stopped already, and it needs no call to change a file that it has mapped. */
static void an_answer_from_hands_does_not_end_a_pause(UNUSED void **state)
{
	volatile int *ran = mmap(NULL, sizeof(*ran), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child = fork();
	struct warden warden = {.glimpses = {{child, .traced = true, .patience = 1}}};
	int status;

	if (!child)
		for (alarm(60);;)
			*ran = 1;
	while (!*ran)
		clock_sleep_us(1000);
	assert_int_equal(ptrace(PTRACE_SEIZE, child, 0, 0), 0);
	ptrace(PTRACE_INTERRUPT, child, 0, 0);
	waitpid(child, &status, 0);
	*ran = 0;
	warden.freeze = freeze_begin();
	glimpse_conclude(&warden, &(struct warden_socket){child});
	while (!*ran && waitpid(child, &status, WNOHANG) == 0)
		clock_sleep_us(1000);

	bool ran_in_pause = *ran;

	freeze_end(warden.freeze);
	glimpse_follow(&warden, child, status);
	while (!*ran)
		clock_sleep_us(1000);
	kill(child, SIGKILL);
	assert_false(ran_in_pause);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(an_answer_from_hands_does_not_end_a_pause)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
