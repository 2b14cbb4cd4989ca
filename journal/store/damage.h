/* Reading a step's log that may be damaged. */
#pragma once

#include "journal/store/store.h"

/* Appends the records that can be read. Returns a sentence on what is wrong with the log, or NULL if it is whole. */
const char *step_read(const struct store *store, const struct step_info *step, struct arena *arena,
                      struct records *records);

/* Works out the counts, sizes and end of a step that has no final entry. Returns how many records it has. */
size_t step_recount(const struct store *store, struct step_info *step, struct arena *arena);

/* The entry of a step that the catalog has lost: the last copy in its log, or else what its files tell.
 * False if they hold nothing. */
bool step_entry_in_log(const struct store *store, int64_t step, struct arena *arena, struct step_info *entry);
bool step_entry_guess(const struct store *store, int64_t step, struct arena *arena, struct step_info *entry);
