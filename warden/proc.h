/* What a command may not read in /proc, though the kernel would show it to the warden. Paths are resolved. */
#pragma once

#include "common/buf.h"
#include "warden/trap.h"

/* Whether it tells more of the warden than of any other process. */
bool proc_is_wardens(const char *path);

/* Whether the command is to read `out` in place of the file: the arguments of a process outside its session. */
bool proc_substitute(struct trap *trap, const char *path, struct buf *out);

/* Tells the session's other wardens that this one's tree is theirs. */
void proc_claim_tree(struct warden *warden);
