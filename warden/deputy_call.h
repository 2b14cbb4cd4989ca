/* A call on its way from a warden to its deputy. */
#pragma once

#include <limits.h>
#include <stdint.h>
#include <sys/socket.h>

#define DEPUTY_ARGS 5
#define DEPUTY_TEXTS 2
#define DEPUTY_HANDLES (1 + 2 * DEPUTY_TEXTS)
#define OWN_DESCRIPTOR "/proc/self/fd/"

/* One of those that Landlock governs. `args` has a letter for each argument: a descriptor, a path, other text, a
 * socket's address, which its length follows, or a number. */
struct deputy_form {
	int number;
	const char *args;
	bool opens;
};

extern const struct deputy_forms {
	const struct deputy_form *at;
	size_t n;
} deputy_forms;

const struct deputy_form *deputy_form_of(int number);

/* With it come a socket for the answer, and then a handle for each bit of `handled`: a descriptor itself, or the one
 * that a path starts from by way of /proc, in which case its text is the rest. The answer is an int64_t, with the
 * descriptor if the call opens one. */
struct deputy_call {
	int number;
	unsigned handled;
	mode_t umask;
	long args[DEPUTY_ARGS];
	char texts[DEPUTY_TEXTS][PATH_MAX];
};
