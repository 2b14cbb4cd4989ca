/* The signs that a tool can make a folder again, which rules/data/rebuildable.txt lists. */
#pragma once

#include "common/arena.h"

struct sign {
	const char *name;            /* of the folder, or a pattern */
	const char *inside, *beside; /* a file that must be there, or NULL */
	struct strs only;            /* patterns for all that the folder holds, if there are any */
};

struct signs {
	struct sign *at;
	size_t n;
};

struct signs evidence_signs(struct arena *arena);

/* The names that the signs spell out, and then `more`. */
struct strs evidence_names(struct strs more, struct arena *arena);
bool evidence_spells_out(struct signs signs, const char *name);

bool sign_is_for(const struct sign *sign, const char *name);
bool evidence_found(struct signs signs, const char *folder);
