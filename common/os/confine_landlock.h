/* Landlock, as the services and the wardens use it. Linux only. */
#pragma once

#include <linux/landlock.h>

#include "common/os/os.h"

/* Linux 6.1 has ABI 2, and its headers stop there. */
#define LANDLOCK_LEAST_ABI 2
#define LANDLOCK_TRUNCATE_ABI 3
#define LANDLOCK_SCOPES_ABI 6
#define RIGHT_TRUNCATE (1ULL << 14)

#define RIGHTS_LIST LANDLOCK_ACCESS_FS_READ_DIR
#define RIGHTS_READ (RIGHTS_LIST | LANDLOCK_ACCESS_FS_READ_FILE)
#define RIGHTS_RUN (RIGHTS_READ | LANDLOCK_ACCESS_FS_EXECUTE)
#define RIGHTS_DEVICE (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE)
#define RIGHTS_ALL ((RIGHT_TRUNCATE << 1) - 1)
#define RIGHTS_WRITE (RIGHTS_ALL & ~(LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK))

/* The kernel's ABI, or WALDO_LANDLOCK_ABI if that is lower; 0 without Landlock. No promise rests on
 * anything past LANDLOCK_LEAST_ABI, and below that there is only the host tier. */
int landlock_abi(void);

struct ruleset {
	int fd;
	uint64_t handled;
};

/* A ruleset that denies every file. With `scoped`, and a kernel that can, it also keeps signals and
 * abstract sockets inside the domain. */
bool ruleset_make(struct ruleset *ruleset, int abi, bool scoped, struct err *err);
bool ruleset_open(struct ruleset *ruleset, int abi, bool scoped, struct err *err); /* from LANDLOCK_LEAST_ABI on */
void ruleset_release(struct ruleset *ruleset);

/* Rights that cannot apply to the file's kind are dropped. False if nothing was added. */
bool ruleset_allow(const struct ruleset *ruleset, int file, uint64_t rights);
bool ruleset_allow_path(const struct ruleset *ruleset, const char *path, uint64_t rights);

/* Binds the calling thread for good. Sets errno, and is safe between clone and exec. */
bool ruleset_enforce(const struct ruleset *ruleset);

/* Leaves root only the capabilities that override a file's owner and mode. */
bool capabilities_shed(void);
