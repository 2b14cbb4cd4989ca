/* libevent opens loopback sockets for itself, which an AppContainer may refuse. So the loop is an
 * event that its waiters' threads signal, and libevent takes over the waiting only in a program
 * that asks for loop_base. */
#define FD_SETSIZE 1024
#include "common/os/win32.h"

#include <event2/event.h>
#include <event2/thread.h>

#define LIBEVENT_SOCKET_POLL_MS 10
#define WAITER_STACK_BYTES (64 * KIB)

struct timer {
	struct loop *loop;
	loop_fn *fire;
	void *arg;
	int64_t due_us; /* 0 unless it is in the loop's list */
	struct timer *next;
};

/* Each has a thread of its own. Wine's thread pool crashes, or calls back too late, when a wait is
 * withdrawn just as it is signalled. */
struct waiter {
	struct loop *loop;
	loop_fn *fn;
	void *arg;
	HANDLE awaited, withdrawn, thread;
	bool once, queued;
	struct waiter *next;
};

struct watch {
	struct loop *loop;
	SOCKET socket;
	watch_fn *fn;
	void *arg;
	int wanted, ready;
	struct watch *next;
};

struct loop {
	HANDLE wake;
	SRWLOCK lock; /* of the queue */
	struct waiter *queue, **queue_end;
	struct timer *timers; /* soonest first */
	struct watch *watches;
	bool stopped;

	struct event_base *base;
	struct event *nudge;
	struct waiter *signals[OS_SIGNALS];
};

struct offload {
	loop_fn *work, *done;
	void *arg;
	os_handle thread;
	struct waiter *waiter;
};

/* A console's handler takes no argument, so these cannot be the loop's. */
static HANDLE signalled[OS_SIGNALS];

struct loop *loop_new(void)
{
	struct loop *loop = xalloc(sizeof(*loop));

	loop->wake = xchecked(CreateEventW(NULL, FALSE, FALSE, NULL));
	loop->queue_end = &loop->queue;
	return loop;
}

void loop_free(struct loop *loop)
{
	if (!loop)
		return;
	for (int signal = 0; signal < OS_SIGNALS; signal++)
		waiter_free(loop->signals[signal]);
	if (loop->base) {
		event_free(loop->nudge);
		event_base_free(loop->base);
	}
	CloseHandle(loop->wake);
	free(loop);
}

static void enqueue(struct waiter *waiter)
{
	struct loop *loop = waiter->loop;

	AcquireSRWLockExclusive(&loop->lock);
	if (!waiter->queued) {
		waiter->queued = true;
		waiter->next = NULL;
		*loop->queue_end = waiter;
		loop->queue_end = &waiter->next;
	}
	if (loop->nudge)
		event_active(loop->nudge, EV_READ, 0);
	ReleaseSRWLockExclusive(&loop->lock);
	SetEvent(loop->wake);
}

static DWORD WINAPI keep_waiting(void *arg)
{
	struct waiter *waiter = arg;
	HANDLE either[] = {waiter->withdrawn, waiter->awaited};

	while (WaitForMultipleObjects(countof(either), either, FALSE, INFINITE) == WAIT_OBJECT_0 + 1) {
		enqueue(waiter);
		if (waiter->once)
			break;
	}
	return 0;
}

struct waiter *waiter_new(struct loop *loop, HANDLE handle, bool once, loop_fn *fn, void *arg)
{
	struct waiter *waiter = xalloc(sizeof(*waiter));

	*waiter = (struct waiter){loop, fn, arg, handle, xchecked(CreateEventW(NULL, TRUE, FALSE, NULL)), .once = once};
	waiter->thread = xchecked(
	        CreateThread(NULL, WAITER_STACK_BYTES, keep_waiting, waiter, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL));
	return waiter;
}

/* Takes `wanted` off the queue, or with NULL whichever is first. */
static struct waiter *dequeue(struct loop *loop, const struct waiter *wanted)
{
	struct waiter **link = &loop->queue;

	AcquireSRWLockExclusive(&loop->lock);
	while (wanted && *link && *link != wanted)
		link = &(*link)->next;

	struct waiter *waiter = *link;

	if (waiter) {
		waiter->queued = false;
		*link = waiter->next;
		if (!*link)
			loop->queue_end = link;
	}
	ReleaseSRWLockExclusive(&loop->lock);
	return waiter;
}

void waiter_free(struct waiter *waiter)
{
	if (!waiter)
		return;
	SetEvent(waiter->withdrawn);
	WaitForSingleObject(waiter->thread, INFINITE);
	CloseHandle(waiter->thread);
	CloseHandle(waiter->withdrawn);
	dequeue(waiter->loop, waiter);
	free(waiter);
}

struct timer *timer_new(struct loop *loop, loop_fn *fire, void *arg)
{
	struct timer *timer = xalloc(sizeof(*timer));

	*timer = (struct timer){loop, fire, arg};
	return timer;
}

void timer_set(struct timer *timer, int64_t ms)
{
	struct timer **link = &timer->loop->timers;

	timer_stop(timer);
	timer->due_us = clock_us() + 1000 * (ms < 0 ? 0 : ms > INT32_MAX * 1000LL ? INT32_MAX * 1000LL : ms);
	while (*link && (*link)->due_us <= timer->due_us)
		link = &(*link)->next;
	LINK(*link, timer);
}

void timer_stop(struct timer *timer)
{
	if (timer->due_us)
		UNLINK(timer->loop->timers, timer);
	timer->due_us = 0;
}

bool timer_pending(const struct timer *timer)
{
	return timer->due_us != 0;
}

void timer_free(struct timer *timer)
{
	if (timer)
		timer_stop(timer);
	free(timer);
}

struct watch *watch_new(struct loop *loop, os_handle socket, watch_fn *ready, void *arg)
{
	struct watch *watch = xalloc(sizeof(*watch));

	*watch = (struct watch){loop, (SOCKET)socket, ready, arg};
	LINK(loop->watches, watch);
	WSAEventSelect(watch->socket, loop->wake, FD_READ | FD_WRITE | FD_ACCEPT | FD_CONNECT | FD_CLOSE);
	return watch;
}

void watch_set(struct watch *watch, int wanted)
{
	watch->wanted = wanted;
	watch->ready &= wanted;
}

void watch_free(struct watch *watch)
{
	if (watch)
		UNLINK(watch->loop->watches, watch);
	free(watch);
}

/* A socket's event tells only of changes, so its state is asked for before each wait. */
static void poll_watches(struct loop *loop)
{
	fd_set readable = {0}, writable = {0};
	WSANETWORKEVENTS seen;

	EACH_LINKED (watch, loop->watches) {
		WSAEnumNetworkEvents(watch->socket, NULL, &seen);
		if (watch->wanted & WATCH_READ)
			FD_SET(watch->socket, &readable);
		if (watch->wanted & WATCH_WRITE)
			FD_SET(watch->socket, &writable);
	}

	fd_set failed = writable; /* where Windows reports a refused connection */

	if ((!readable.fd_count && !writable.fd_count) ||
	    select(0, &readable, &writable, &failed, &(struct timeval){0}) <= 0)
		return;
	EACH_LINKED (watch, loop->watches)
		watch->ready =
		        (FD_ISSET(watch->socket, &readable) ? WATCH_READ : 0) |
		        (FD_ISSET(watch->socket, &writable) || FD_ISSET(watch->socket, &failed) ? WATCH_WRITE : 0);
}

static bool run_watch(struct loop *loop)
{
	EACH_LINKED (watch, loop->watches) {
		int ready = watch->ready;

		if (!ready)
			continue;
		watch->ready = 0;
		watch->fn(watch->arg, (os_handle)watch->socket, ready);
		return true;
	}
	return false;
}

/* One round of all that is due. Whether there was anything. */
static bool dispatch(struct loop *loop)
{
	int64_t now = clock_us();
	struct waiter *waiter = dequeue(loop, NULL);
	bool any = waiter != NULL;

	if (waiter)
		waiter->fn(waiter->arg);
	for (struct timer *timer; !loop->stopped && (timer = loop->timers) && timer->due_us <= now; any = true) {
		timer_stop(timer);
		timer->fire(timer->arg);
	}
	poll_watches(loop);
	while (!loop->stopped && run_watch(loop))
		any = true;
	return any;
}

static void await(struct loop *loop)
{
	int64_t ms = loop->timers ? (loop->timers->due_us - clock_us() + 999) / 1000 : INT32_MAX;

	ms = ms < 0 ? 0 : ms > INT32_MAX ? INT32_MAX : ms;
	if (!loop->base) {
		WaitForSingleObject(loop->wake, (DWORD)ms);
		return;
	}
	if (loop->watches && ms > LIBEVENT_SOCKET_POLL_MS)
		ms = LIBEVENT_SOCKET_POLL_MS;
	event_add(loop->nudge, &(struct timeval){(long)(ms / 1000), (long)(ms % 1000 * 1000)});
	event_base_loop(loop->base, EVLOOP_ONCE);
}

void loop_once(struct loop *loop)
{
	loop->stopped = false;
	if (dispatch(loop)) {
		if (loop->base && !loop->stopped)
			event_base_loop(loop->base, EVLOOP_NONBLOCK);
		return;
	}
	await(loop);
	if (!loop->stopped)
		dispatch(loop);
}

void loop_run(struct loop *loop)
{
	do
		loop_once(loop);
	while (!loop->stopped);
}

void loop_stop(struct loop *loop)
{
	loop->stopped = true;
}

static void on_nudge(UNUSED evutil_socket_t fd, UNUSED short what, UNUSED void *arg)
{
}

struct event_base *loop_base(struct loop *loop)
{
	if (loop->base)
		return loop->base;
	if (evthread_use_windows_threads() < 0 || !(loop->base = event_base_new()))
		die("cannot make an event loop");
	AcquireSRWLockExclusive(&loop->lock);
	loop->nudge = xchecked(event_new(loop->base, -1, 0, on_nudge, NULL));
	ReleaseSRWLockExclusive(&loop->lock);
	return loop->base;
}

static BOOL WINAPI on_console_event(DWORD event)
{
	enum os_signal signal = event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT ? OS_INTERRUPT : OS_TERMINATE;

	if (!signalled[signal] || !SetEvent(signalled[signal]))
		return FALSE;
	if (signal == OS_TERMINATE)
		Sleep(INFINITE); /* returning ends the process; Windows waits a few seconds for it to end itself */
	return TRUE;
}

void loop_on_signal(struct loop *loop, enum os_signal signal, loop_fn *handle, void *arg)
{
	if (!signalled[OS_INTERRUPT] && !signalled[OS_TERMINATE] && !signalled[OS_RESIZE])
		SetConsoleCtrlHandler(on_console_event, TRUE);
	if (!signalled[signal])
		signalled[signal] = xchecked(CreateEventW(NULL, FALSE, FALSE, NULL));
	waiter_free(loop->signals[signal]);
	loop->signals[signal] = waiter_new(loop, signalled[signal], false, handle, arg);
}

void loop_raise(enum os_signal signal)
{
	if (signalled[signal])
		SetEvent(signalled[signal]);
}

static DWORD WINAPI run_offload(void *arg)
{
	struct offload *offload = arg;

	offload->work(offload->arg);
	return 0;
}

static void on_offload_finished(void *arg)
{
	OWNED(mem) struct offload *offload = arg;

	waiter_free(offload->waiter);
	handle_release(&offload->thread);
	offload->done(offload->arg);
}

void loop_offload(struct loop *loop, loop_fn *work, loop_fn *done, void *arg)
{
	struct offload *offload = xalloc(sizeof(*offload));

	*offload = (struct offload){work, done, arg};
	offload->thread = portable(xchecked(CreateThread(NULL, 0, run_offload, offload, 0, NULL)));
	offload->waiter = waiter_new(loop, native(offload->thread), true, on_offload_finished, offload);
}
