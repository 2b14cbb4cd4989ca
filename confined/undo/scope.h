/* What a request that is made in a folder is about, and which journals have a say in that. */
#pragma once

#include "confined/undo/timeline.h"

bool place_has_journal(const struct atlas *atlas, const struct known_place *place);

/* The nearest workspace at or above the folder that has a journal; or NULL. */
const struct known_place *scope_workspace(const struct atlas *atlas, const char *folder);

/* The project that the folder is in: that workspace, or a repository inside it. Home is no project, so elsewhere it is
 * the folder itself. */
const char *scope_of(const struct atlas *atlas, const char *folder, struct arena *arena);

/* Opens the timeline of the folder's scope, or of the workspace of the choice's session, with what else the choice
 * names. Set the journal's atlas. ERR_NOT_FOUND if no journal knows of any of that. */
bool journal_find(struct journal *journal, const char *folder, const struct step_choice *choice,
                  struct journal_limits limits, struct err *err);

/* How much of a step is the scope's affair. All is, if the step was run there. */
enum bearing { BEARS_NOT = 1, BEARS_PARTLY, BEARS_WHOLLY };

enum bearing step_bearing(struct journal *journal, struct step_info *step);

/* Oldest first. Each `step` is a number in the timeline, though maybe of no step. */
bool scope_snapshots(struct journal *journal, struct snapshot_info_list *snapshots, struct err *err);

/* "", or words to end an error with, if the scope may be a workspace that came from another disk. */
const char *scope_hint(struct journal *journal);

bool is_sessions(const struct step_info *step, const struct step_choice *choice); /* true if it names none */
