/* The user's HTTP proxy: which hosts go through it, and what is said to it. Pure. */
#pragma once

#include "proto/messages.h"
#include "rules/host.h"

#define PROXY_REPLY_MAX (8 * KIB)

struct proxy {
	struct host host;
	const char *request; /* NULL: connect directly */
};

/* Borrows from `env`. */
struct proxies proxies_of(struct strs env);

/* Copies of the proxy variables that `env` sets, for a command that has no gate to apply them. */
struct strs proxies_variables(struct strs env, struct arena *arena);

/* Whether a NO_PROXY list names the host: by "*", a domain, an address or a CIDR range. */
bool proxy_bypassed(const char *list, const struct host *target);

/* Port 80 takes the http proxy, and every other port the https one. */
bool proxy_choose(const struct proxies *proxies, const struct host *target, struct arena *arena, struct proxy *proxy,
                  struct err *err);

/* Whether the head of the proxy's reply has ended, and then whether it opens the tunnel. */
bool proxy_reply_ended(struct bytes reply);
bool proxy_reply_check(struct bytes reply, struct err *err);
