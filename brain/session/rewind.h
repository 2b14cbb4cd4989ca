/* The prompts that a conversation can be taken back before, and taking it back. Each is one of its facts. */
#pragma once

#include "brain/session/conversation.h"
#include "proto/messages.h"

/* The conversation's latest message is this turn's prompt. */
bool rewind_mark(struct conversation *conversation, const struct think *think, struct err *err);

struct prompt_info_list rewind_prompts(const struct conversation *conversation, struct arena *arena);

/* Copies the stored conversation to the branch, and cuts it: both, or neither. `conversation` is stale afterwards. */
bool rewind_cut(struct conversation *conversation, const struct rewind *request, struct rewound *rewound,
                struct arena *arena, struct err *err);
