/* The calls that change an entry's attributes. Landlock does not cover them, so a confined process has a clerk make
 * them. */
#pragma once

#include <linux/limits.h>

#include "journal/fs/fs.h"

#define OPEN_FLAGS (O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)

enum errand_kind {
	ERRAND_MODE,
	ERRAND_TIME,  /* seconds, and nanoseconds */
	ERRAND_OWNER, /* the user, and the group */
	ERRAND_SET_XATTR,
	ERRAND_REMOVE_XATTR,
	ERRAND_OPEN, /* with these flags, a file whose mode is lifted for that moment; the result is its descriptor */
};

struct errand {
	enum errand_kind kind;
	int64_t first, second;
	char xattr[XATTR_NAME_MAX + 1], name[NAME_MAX + 1];
};

/* What goes to the clerk, with the folder's descriptor and cut to the value's length. An errno comes back. */
struct errand_packet {
	struct errand errand;
	char value[XATTR_SIZE_MAX];
};

/* Fills in the name. Negative on failure, with errno set. */
int errand_run(struct spot spot, struct errand errand, struct bytes value);

/* From now on this process's errands go to the clerk at the other end. */
void errands_delegate(int channel);

/* Before Linux 6.13 the xattr calls take only paths. */
char *xattr_path(struct spot spot);
