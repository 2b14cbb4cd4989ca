/* Opening files to read. Landlock cannot close a name, so no such call is let through: the warden opens the very file
 * that it has judged. */
#pragma once

#include "warden/resolve.h"

/* /usr and /lib, if all below them is plainly readable; otherwise 0. */
struct system_folders {
	int usr, lib;
};

void system_folders_open(struct system_folders *folders, struct rule_list rules);

/* These answer an open with `flags`. `lookup` is as for resolve. */
int64_t read_path(struct trap *trap, int at, const char *path, int lookup, int flags);
int64_t read_target(struct trap *trap, struct target *target, int flags);

/* Whether it is a key or a password store that the rule does not open. */
bool read_finds_secret(struct trap *trap, const struct rule *rule, const struct target *target);

/* Whether the call is held, so that hands can learn the file's values before a command has them. */
bool read_awaits_mask(struct trap *trap, const struct target *target);

/* For an exec, which only the kernel can carry out: refuses and reports a closed program. */
int64_t read_check_program(struct trap *trap, int at, const char *path, int lookup);
