/* A service process gives up rights for good, and shows that they are gone. */
#pragma once

#include "common/os/os.h"

enum self_network {
	SELF_NETWORK_NONE,   /* no network socket at all */
	SELF_NETWORK_HANDED, /* may use sockets that it is handed; cannot make or connect one */
	SELF_NETWORK_OPEN,
};

struct self_limits {
	bool all_files;          /* otherwise only `read` and `write`, and no exec */
	struct strs read, write; /* files or folders; missing ones are skipped */
	enum self_network network;
	bool attributes; /* may set modes, owners, times and xattrs, which Landlock does not keep to `write` */
};

/* Call before any thread starts. Proves the limits by trying what they deny, and fails if it can. */
bool confine_self(const struct self_limits *limits, struct err *err);

struct attempt {
	const char *what; /* "read a user's file", "start a program", "open a network socket", ... */
	bool denied;
};

struct attempts {
	struct attempt *at;
	size_t n;
};

/* Tries all that `limits` should deny. `canary` is a file that the user can read and write. */
struct attempts confine_probe(const struct self_limits *limits, const char *canary, struct arena *arena);
