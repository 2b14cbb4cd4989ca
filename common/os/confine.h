/* A service process gives up rights for good, and shows that they are gone. */
#pragma once

#include "common/os/os.h"

enum self_network {
	SELF_NETWORK_NONE,    /* no network socket at all */
	SELF_NETWORK_HANDED,  /* may use sockets that it is handed; cannot make or connect one */
	SELF_NETWORK_ACCEPTS, /* the same, and may accept on one that already listens */
	SELF_NETWORK_OPEN,    /* may also connect to any host */
};

struct self_limits {
	bool all_files;          /* otherwise only `read` and `write`, and no exec */
	struct strs read, write; /* files or folders; missing ones are skipped */
	enum self_network network;
	bool moves;      /* needs to move files between folders, which the first Landlock ABI denies everywhere */
	bool attributes; /* may set modes, owners, times and xattrs, which Landlock does not keep to `write` */
};

/* Call before any thread starts, and do not go on if it fails. It applies each mechanism that the system has, and
 * proves it by trying what it denies. A system that lacks one also fails its tier's proof, and has only the host tier.
 */
bool confine_self(const struct self_limits *limits, struct err *err);

/* Whether all of the limits hold. Otherwise `err` says what this process can still do. */
bool confine_holds(const struct self_limits *limits, struct err *err);

struct attempt {
	const char *what; /* "read a user's file", "start a program", "open a network socket", ... */
	bool denied;
};

struct attempts {
	struct attempt *at;
	size_t n;
};

/* Tries all that `limits` should deny. `canary` is a file that the user can read and write, or NULL. */
struct attempts confine_probe(const struct self_limits *limits, const char *canary, struct arena *arena);
bool attempts_all_denied(struct attempts attempts, struct err *err);
