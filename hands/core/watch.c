#include "hands/core/watch.h"

struct watcher {
	struct hands *hands;
	struct call *call;
	struct watcher *next;
};

static void answer(void *arg)
{
	struct watcher *watcher = arg;

	UNLINK(watcher->hands->watchers, watcher);
	call_reply(watcher->call, MSG(changed, watcher->hands->changes));
}

bool on_watch(struct peer *peer, struct call *call, struct watch *request, UNUSED struct err *err)
{
	struct watcher *watcher = arena_alloc(&call->arena, sizeof(*watcher));

	*watcher = (struct watcher){peer->hands, call};
	LINK(peer->hands->watchers, watcher);
	call->on_cancel = answer;
	call->arg = watcher;
	if (request->seen != peer->hands->changes)
		answer(watcher);
	return true;
}

void watch_tell(struct hands *hands)
{
	hands->changes++;
	while (hands->watchers)
		answer(hands->watchers);
}
