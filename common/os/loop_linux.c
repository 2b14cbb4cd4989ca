#include "common/os/loop.h"

#include <event2/event.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct callback {
	loop_fn *fn;
	void *arg;
};

static const struct {
	int number;
	enum os_signal meaning;
} signals[] = {{SIGINT, OS_INTERRUPT}, {SIGTERM, OS_TERMINATE}, {SIGHUP, OS_TERMINATE}, {SIGWINCH, OS_RESIZE}};

struct loop {
	struct event_base *base;
	struct callback handlers[OS_SIGNALS];
	struct event *signals[countof(signals)];
};

struct timer {
	struct callback fire;
	struct event *event;
};

struct watch {
	watch_fn *ready;
	void *arg;
	struct event *event;
	int wanted;
};

struct offload {
	loop_fn *work, *done;
	void *arg;
	pthread_t thread;
	int finished;
};

struct loop *loop_new(void)
{
	struct loop *loop = xalloc(sizeof(*loop));

	loop->base = event_base_new();
	if (!loop->base)
		die("cannot make an event loop");
	return loop;
}

void loop_free(struct loop *loop)
{
	if (!loop)
		return;
	for (size_t i = 0; i < countof(signals); i++)
		if (loop->signals[i])
			event_free(loop->signals[i]);
	event_base_free(loop->base);
	free(loop);
}

void loop_run(struct loop *loop)
{
	event_base_loop(loop->base, EVLOOP_NO_EXIT_ON_EMPTY);
}

void loop_stop(struct loop *loop)
{
	event_base_loopbreak(loop->base);
}

void loop_once(struct loop *loop)
{
	event_base_loop(loop->base, EVLOOP_ONCE | EVLOOP_NO_EXIT_ON_EMPTY);
}

struct event_base *loop_base(struct loop *loop)
{
	return loop->base;
}

static void run_callback(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
	struct callback *callback = arg;

	callback->fn(callback->arg);
}

struct timer *timer_new(struct loop *loop, loop_fn *fire, void *arg)
{
	struct timer *timer = xalloc(sizeof(*timer));

	timer->fire = (struct callback){fire, arg};
	timer->event = xchecked(evtimer_new(loop->base, run_callback, &timer->fire));
	return timer;
}

void timer_set(struct timer *timer, int64_t ms)
{
	ms = ms < 0 ? 0 : ms > INT32_MAX * 1000LL ? INT32_MAX * 1000LL : ms;
	evtimer_add(timer->event, (&(struct timeval){ms / 1000, ms % 1000 * 1000}));
}

void timer_stop(struct timer *timer)
{
	evtimer_del(timer->event);
}

bool timer_pending(const struct timer *timer)
{
	return evtimer_pending(timer->event, NULL);
}

void timer_free(struct timer *timer)
{
	if (timer)
		event_free(timer->event);
	free(timer);
}

static void on_ready(evutil_socket_t fd, short what, void *arg)
{
	struct watch *watch = arg;

	watch->ready(watch->arg, fd, (what & EV_READ ? WATCH_READ : 0) | (what & EV_WRITE ? WATCH_WRITE : 0));
}

struct watch *watch_new(struct loop *loop, os_handle socket, watch_fn *ready, void *arg)
{
	struct watch *watch = xalloc(sizeof(*watch));

	*watch = (struct watch){ready, arg, xchecked(event_new(loop->base, (int)socket, 0, on_ready, watch))};
	return watch;
}

void watch_set(struct watch *watch, int wanted)
{
	struct event *event = watch->event;
	int what = EV_PERSIST | (wanted & WATCH_READ ? EV_READ : 0) | (wanted & WATCH_WRITE ? EV_WRITE : 0);

	if (wanted == watch->wanted)
		return;
	watch->wanted = wanted;
	event_del(event);
	event_assign(event, event_get_base(event), event_get_fd(event), (short)what, on_ready, watch);
	if (wanted)
		event_add(event, NULL);
}

void watch_free(struct watch *watch)
{
	if (watch)
		event_free(watch->event);
	free(watch);
}

/* Whoever started us under nohup, or in the background of a script, asked for this. */
static bool is_ignored(int number)
{
	struct sigaction action;

	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

void loop_on_signal(struct loop *loop, enum os_signal signal, loop_fn *handle, void *arg)
{
	loop->handlers[signal] = (struct callback){handle, arg};
	for (size_t i = 0; i < countof(signals); i++) {
		if (signals[i].meaning != signal || loop->signals[i] ||
		    (signals[i].number == SIGHUP && is_ignored(SIGHUP)))
			continue;
		loop->signals[i] =
		        xchecked(evsignal_new(loop->base, signals[i].number, run_callback, &loop->handlers[signal]));
		evsignal_add(loop->signals[i], NULL);
	}
}

static void *run_offload(void *arg)
{
	struct offload *offload = arg;

	offload->work(offload->arg);
	eventfd_write(offload->finished, 1);
	return NULL;
}

static void on_offload_finished(UNUSED evutil_socket_t fd, short what, void *arg)
{
	OWNED(mem) struct offload *offload = arg;

	if (what & EV_READ)
		pthread_join(offload->thread, NULL);
	else
		offload->work(offload->arg);
	if (offload->finished >= 0)
		close(offload->finished);
	offload->done(offload->arg);
}

void loop_offload(struct loop *loop, loop_fn *work, loop_fn *done, void *arg)
{
	struct offload *offload = xalloc(sizeof(*offload));

	*offload = (struct offload){work, done, arg, .finished = eventfd(0, EFD_CLOEXEC)};

	/* With no descriptor or thread to be had, the work is done on the loop. */
	if (offload->finished >= 0 && pthread_create(&offload->thread, NULL, run_offload, offload) == 0)
		event_base_once(loop->base, offload->finished, EV_READ, on_offload_finished, offload, NULL);
	else
		event_base_once(loop->base, -1, EV_TIMEOUT, on_offload_finished, offload, NULL);
}
