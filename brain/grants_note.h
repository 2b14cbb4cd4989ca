/* Tells the model which grants stand. That goes with a prompt, and only when it has changed: in the system prompt, each
 * new grant would spoil the provider's cache. */
#pragma once

#include "brain/session/conversation.h"
#include "proto/messages.h"

/* A line, or "" if the model knows. Pass it to grants_note_told once it is in the conversation. */
const char *grants_note(const struct conversation *conversation, const struct think *think, struct arena *arena);
bool grants_note_told(struct conversation *conversation, const char *note, struct err *err);

/* After the earlier messages were summarised. */
void grants_note_lost(struct conversation *conversation);
