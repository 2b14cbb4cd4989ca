/* What a colleague would know: the instructions, the date and the state of git. What is known at a conversation's start
 * ends its system prompt, and all later news is a note, so that nothing that a provider has cached ever changes. */
#pragma once

#include "brain/session/session.h"

/* Takes hands' answer to `instructions`, at the start of a turn. Appends a note of what has changed. */
bool briefing_take(struct conversation *conversation, const struct tool_output *output, struct buf *note,
                   struct err *err);

/* What the system prompt says of the plug-ins. It changes only when they do, as their tools would. */
void briefing_set_plugins(struct conversation *conversation, struct bytes text);

void briefing_add_start(struct buf *system, const struct conversation *conversation);

/* A sub-agent starts with what its parent's system prompt has. */
void briefing_inherit(struct conversation *child, const struct conversation *parent);

/* The paths that the calls of batch_as_taken name in folders where the model has not worked yet. From now on it has. */
struct strs briefing_new_folders(const struct scope *scope, const json_t *calls, struct arena *arena);

/* Appends a note with those of the subfolders' files that the model has not been given. */
void briefing_add_files(struct conversation *conversation, struct instruction_file_list files, struct buf *note);

/* A summary has taken the notes. */
void briefing_lost(struct conversation *conversation);
