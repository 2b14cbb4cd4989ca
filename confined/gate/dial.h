/* One outgoing connection: resolve, check, connect, and ask the proxy if there is one. */
#pragma once

#include "common/os/loop.h"
#include "proto/messages.h"
#include "rules/host.h"

struct dialer;

struct dial_result {
	enum way way;
	os_handle socket;    /* with WAY_OPEN; `done` owns it */
	const char *lacking; /* with WAY_FORBIDDEN */
	struct err err;
};

struct dial_spec {
	struct host target;

	/* Borrowed. With none, the user configured `target`, and it may lead anywhere. */
	const struct admit *pass;

	void (*connecting)(void *arg); /* optional: the target has passed its check */
	void (*done)(void *arg, struct dial_result *result);
	void *arg;
};

/* Callbacks run only from the loop. The dial is freed after `done`, or by dial_cancel before it. */
struct dialer *dial_start(struct loop *loop, const struct dial_spec *spec);
void dial_cancel(struct dialer *dial);
