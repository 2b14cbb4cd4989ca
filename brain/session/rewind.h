/* The prompts that a conversation can be taken back before, and taking it back. Each is one of its facts. */
#pragma once

#include "brain/session/conversation.h"
#include "proto/messages.h"

/* The conversation's latest message is this turn's prompt, with these notes before it. One that is not `new` only goes
 * on, and is marked only where it begins a branch's own turns. */
bool rewind_mark(struct conversation *conversation, const struct think *think, bool is_new, const char *notes,
                 struct err *err);

/* Whether nothing has been added since a rewind. If so, the next prompt takes over the notes of the one that was cut.
 */
bool rewind_is_latest(const struct conversation *conversation);
const char *rewind_notes(const struct conversation *conversation);

struct prompt_info_list rewind_prompts(const struct conversation *conversation, struct arena *arena);

/* Copies the stored conversation to the branch, and cuts it: both, or neither. `conversation` is stale afterwards. */
bool rewind_cut(struct conversation *conversation, const struct rewind *request, struct rewound *rewound,
                struct arena *arena, struct err *err);
