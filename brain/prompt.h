/* What the model is told besides the conversation. */
#pragma once

#include "common/json.h"
#include "proto/messages.h"

/* Appends the system prompt. It depends on nothing that changes from one turn of a session to the
 * next, so that providers can cache it. */
void prompt_system(struct buf *out, const struct think *think, struct bytes instructions);

/* The turn's opening message: the user's words, after any notes. */
json_t *prompt_message(const struct think *think);
