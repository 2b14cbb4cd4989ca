/* What can wait until the user has their answer: syncing, and dropping what is old. It runs only
 * after work, so that an idle hands never wakes. */
#pragma once

#include "hands/core/hands.h"

struct upkeep *upkeep_new(struct hands *hands);

/* Does what is still due, and waits for it. */
void upkeep_free(struct upkeep *upkeep);

void upkeep_soon(struct upkeep *upkeep);
void upkeep_journal_changed(struct upkeep *upkeep);

/* The folder for a session's temporary files and long outputs. */
const char *upkeep_scratch(const struct hands *hands, const char *id, struct arena *arena);

/* A session that can be resumed keeps its temporary files for a few days. */
void upkeep_session_over(struct upkeep *upkeep, const char *id, bool for_good);

/* From both stores. Answers `call`, if there is one. */
void upkeep_delete_session(struct hands *hands, const char *id, struct call *call);
