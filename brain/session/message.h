/* The messages of a conversation, in the form that providers/model.h describes, and their size.
 *
 * The brain adds members of its own: `tokens`, the estimate; `prompt` and `steer`, on what the user wrote before
 * a turn and during one; `by_user`, on the call for a command of the user's own; and `task`, `before`, `request`,
 * `added` and `summary`, on the message that stands in for summarised ones. */
#pragma once

#include "common/json.h"

#define IMAGE_TOKENS 1600

json_t *message_from_user(const char *text);
json_t *message_answering(const json_t *call, bool failed, struct bytes text);

bool message_is(const json_t *message, const char *role);
json_t *message_calls(const json_t *message);

/* A member's text; empty if there is none. */
struct bytes member_bytes(const json_t *object, const char *key);

/* Appends a message, or puts a result among its fellows in the order of their calls. */
void messages_place(json_t *messages, json_t *message);

/* The calls of the last step that have no result, as a new array. */
json_t *messages_unanswered(const json_t *messages);

/* Estimates that err on the high side for the usual tokenizers. A message's is kept in it. */
int64_t text_tokens(struct bytes text);
int64_t message_tokens(json_t *message);
int64_t messages_tokens(const json_t *messages);

/* Appends the text, or its head and tail around a note of what is missing: about `max` bytes. */
void text_abridge(struct buf *out, struct bytes text, size_t max);

/* How many bytes of this text make `tokens`. */
size_t bytes_for_tokens(struct bytes text, int64_t tokens);

/* A hash that continues from `hash`; start with 0. */
uint64_t hash_more(uint64_t hash, struct bytes bytes);
