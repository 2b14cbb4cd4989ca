/* Telling the user of the variables that a command did not get, where that may be why it failed. */
#pragma once

#include "common/arena.h"

struct withheld {
	struct arena *arena;
	struct strs names;
	struct strs addresses; /* those with a password inside, such as DATABASE_URL, whose loss nobody expects */
	struct strs mentioned;
};

/* `given` are the vault's secrets that the command gets. */
struct withheld withheld_from(struct strs env, struct strs given, struct arena *arena);

/* Takes note of the names in an argument or an error message. */
void withheld_notice(struct withheld *withheld, struct bytes text);

/* After a failure: a sentence on those that were mentioned, or else on the addresses, unless the failure is
 * `explained` already. NULL if there are none. */
const char *withheld_report(const struct withheld *withheld, bool explained);

/* How to pass one on. */
const char *withheld_remedy(const char *name, struct arena *arena);
