/* Rebuilds a journal's own files from one another, and leaves the user a notice of each. */
#pragma once

#include "journal/store/catalog.h"

/* Says that the journal's file `name` was damaged, and then `outcome`. */
void mend_notice(const struct store *store, const char *name, const char *outcome);

/* Finds the workspace's path among what the steps could write. */
bool mend_workspace(struct store *store, struct err *err);

/* The lock must be held for the rest. The first raises the head's numbers to those in use; with `lost`, it also counts
 * the space again. */
bool mend_head(struct store *store, bool lost, struct err *err);

/* Brings the log of the head's busy step, and the head's sequence number, into line with the disk. */
void settle(struct store *store);

/* Ends each step whose process died, and stores what catalog_load had to recover. */
void mend_catalog(struct store *store, struct catalog *catalog, struct arena *arena);
