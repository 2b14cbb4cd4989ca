/* Empty files and folders, made ahead so that a command's Landlock domain can name them.
 *
 * Where a writable folder holds a closed path, the domain has only the children that were there at the start. The
 * warden opens newer ones for the command, but it cannot exec for it. So what the command makes directly in such a
 * folder is one of these, moved into place, for as long as they last. */
#pragma once

#include "common/os/confine_landlock.h"
#include "warden/resolve.h"

#define BLANKS_OF_A_KIND 12

struct blanks {
	char *path;
	int folder;                        /* 0 until the first blanks_offer */
	int handles[2 * BLANKS_OF_A_KIND]; /* files, then folders; 0 once used */
};

/* Makes up for those that were used, and adds all to the ruleset. They wait in the session's commons. */
void blanks_offer(struct blanks *blanks, const char *commons, const struct ruleset *ruleset);

/* Creates `target` from a blank, if it should be and can be: 0 for a folder, or the file opened with `flags`.
 * Otherwise -1. `mode` has the kind, and the umask taken off. */
int blanks_use(struct trap *trap, const struct target *target, mode_t mode, int flags);
