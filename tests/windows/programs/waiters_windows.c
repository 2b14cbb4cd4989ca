/* Frees waiters just as their events are signalled, as when a connection closes. Says how many it freed. */
#include "common/os/win32.h"

#include <stdio.h>

#define ROUNDS 10000

static void on_signalled(UNUSED void *arg)
{
	die("a waiter fired after it was freed");
}

static void on_time(UNUSED void *arg)
{
}

int main(int argc, char **argv)
{
	os_init(argc, argv);

	struct loop *loop = loop_new();
	struct timer *timer = timer_new(loop, on_time, NULL);

	waiter_new(loop, CreateEventW(NULL, FALSE, FALSE, NULL), false, on_signalled, NULL); /* as a listener's */
	for (int round = 0; round < ROUNDS; round++) {
		HANDLE event = CreateEventW(NULL, FALSE, FALSE, NULL);
		struct waiter *waiter = waiter_new(loop, event, false, on_signalled, NULL);

		for (int calls = round % 4; calls > 0; calls--)
			WaitForSingleObject(GetCurrentProcess(), 0);
		SetEvent(event);
		for (volatile int spins = round * 7919 % 20000; spins > 0; spins--)
			continue;
		waiter_free(waiter);
		CloseHandle(event);
		timer_set(timer, 0);
		loop_once(loop);
	}
	printf("%d\n", ROUNDS);
	return 0;
}
