/* A private folder whose entries are links into one of the user's, until they are written. A command can change the
 * private one at any moment, so no link is followed in either. Whatever fails is left out, and is then a cache's miss.
 */
#pragma once

#include "common/arena.h"

struct farm {
	struct arena *arena;
	const char *base;        /* exists, and holds `own` */
	const char *own, *users; /* resolved */
	const char *omitted;     /* an entry at the top that gets no link, or NULL */
	int depth;               /* of the folders below `own` that are made, rather than linked */
	bool copies;             /* a linked folder gives way to a whole copy, with no link in it */
	bool open;               /* otherwise the user's folder counts as missing */
	bool screened;           /* it may hold closed files, so it is linked to but nothing is copied from it */
};

/* Links what the user has added since the last time, and drops the links to what is gone. */
void farm_refresh(const struct farm *farm);

/* Turns each link on the way to `path`, which is relative to both folders, into a folder of links or a copy of the
 * file. Whether there was one. */
bool farm_split(const struct farm *farm, const char *path);

/* Copies a regular file, unless the private folder has it. Whether it has it now. */
bool farm_copy(const struct farm *farm, const char *path);
