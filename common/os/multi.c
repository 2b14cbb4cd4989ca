/* libcurl's multi interface on the loop. */
#include "common/os/multi.h"

struct multi {
	struct loop *loop;
	CURLM *handle;
	struct timer *timer;
	multi_done_fn *done;
};

static void drive(struct multi *multi, curl_socket_t socket, int ready)
{
	CURLMsg *message;
	int left;

	curl_multi_socket_action(multi->handle, socket, ready, &left);
	while ((message = curl_multi_info_read(multi->handle, &left))) {
		CURLcode result = message->data.result;
		void *transfer = NULL;

		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
		curl_multi_remove_handle(multi->handle, message->easy_handle);
		multi->done(transfer, result);
	}
}

static void on_ready(void *multi, os_handle socket, int ready)
{
	drive(multi, (curl_socket_t)socket,
	      (ready & WATCH_READ ? CURL_CSELECT_IN : 0) | (ready & WATCH_WRITE ? CURL_CSELECT_OUT : 0));
}

static void on_timeout(void *multi)
{
	drive(multi, CURL_SOCKET_TIMEOUT, 0);
}

static int set_watch(UNUSED CURL *easy, curl_socket_t socket, int what, void *arg, void *assigned)
{
	struct multi *multi = arg;
	struct watch *watch = assigned;

	if (what == CURL_POLL_REMOVE) {
		watch_free(watch);
		return 0;
	}
	if (!watch) {
		watch = watch_new(multi->loop, (os_handle)socket, on_ready, multi);
		curl_multi_assign(multi->handle, socket, watch);
	}
	watch_set(watch, (what & CURL_POLL_IN ? WATCH_READ : 0) | (what & CURL_POLL_OUT ? WATCH_WRITE : 0));
	return 0;
}

static int set_timer(UNUSED CURLM *handle, long ms, void *arg)
{
	struct multi *multi = arg;

	if (ms < 0)
		timer_stop(multi->timer);
	else
		timer_set(multi->timer, ms);
	return 0;
}

struct multi *multi_new(struct loop *loop, multi_done_fn *done)
{
	struct multi *multi = xalloc(sizeof(*multi));

	if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
		die("libcurl cannot start");
	*multi = (struct multi){loop, xchecked(curl_multi_init()), timer_new(loop, on_timeout, multi), done};
	curl_multi_setopt(multi->handle, CURLMOPT_SOCKETFUNCTION, set_watch);
	curl_multi_setopt(multi->handle, CURLMOPT_SOCKETDATA, multi);
	curl_multi_setopt(multi->handle, CURLMOPT_TIMERFUNCTION, set_timer);
	curl_multi_setopt(multi->handle, CURLMOPT_TIMERDATA, multi);
	return multi;
}

void multi_free(struct multi *multi)
{
	curl_multi_cleanup(multi->handle);
	curl_global_cleanup();
	timer_free(multi->timer);
	free(multi);
}

CURLM *multi_handle(struct multi *multi)
{
	return multi->handle;
}
