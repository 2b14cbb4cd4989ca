/* What the workspace's commands made outside it. In a shared folder such an entry is their own, with all below; and a
 * key that they made is no secret from them. An entry is known by its inode and birth time, so that its name passes no
 * right to a later file. */
#pragma once

#include "warden/resolve.h"

/* Whether the target, which may be missing or nameless, is their own under a rule that is `shared`. */
bool claims_cover(struct trap *trap, const struct rule *rule, const struct target *target);
bool claims_file(struct trap *trap, const struct target *target);

/* The name "" is `dir` itself, as for O_TMPFILE. Only the session knows of one that is not `lasting`. */
void claim(struct trap *trap, int dir, const char *name, bool lasting);

/* For a target that has just been made or moved there, unless nothing rests on it. */
void claim_arrival(struct trap *trap, const struct target *target);

/* For one that is about to go. The session goes on knowing it, since the file may be open. */
void claim_departure(struct trap *trap, const struct target *target);
