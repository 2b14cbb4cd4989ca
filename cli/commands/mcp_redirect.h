/* Where the browser comes back to at the end of a login. */
#pragma once

#include "common/os/loop.h"

/* Set the first members and zero the rest. */
struct redirect {
	struct loop *loop;
	void (*came)(void *arg, const char *address); /* unread, and from anyone on this machine */
	void *arg;

	struct evhttp *http;
	int port;
};

/* On 127.0.0.1, in place of any earlier port. With 0 the system chooses. */
bool redirect_listen(struct redirect *redirect, int port, struct err *err);
void redirect_release(struct redirect *redirect);
