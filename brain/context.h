/* Making a conversation fit a budget of tokens. No call is ever parted from its result. */
#pragma once

#include "brain/session/message.h"

/* Shortens old results, oldest first, until the messages come to `target` tokens. The results of
 * the last step, which the model has not seen yet, are spared. Returns what they then come to. */
int64_t context_trim(json_t *messages, int64_t target);

/* How many messages to summarise so that the rest come to at most `keep` tokens, or are the last
 * step alone. 0 if there is nothing to gain. */
size_t context_cut(const json_t *messages, int64_t keep);

/* Appends the first `cut` messages as text, after any earlier summary, within `tokens`.
 * The transcript is for a model to summarise; the digest can stand in for a summary. */
void context_transcript(struct buf *out, const json_t *messages, size_t cut, int64_t tokens);
void context_digest(struct buf *out, const json_t *messages, size_t cut, int64_t tokens);

/* Replaces the first `cut` messages with one that holds the user's first and latest requests, the summary and the plan.
 */
void context_fold(json_t *messages, size_t cut, struct bytes summary, struct bytes plan, int64_t budget);

/* That message, if the first is one. */
const json_t *context_earlier_fold(const json_t *messages);

void context_append_within(struct buf *out, struct bytes text, int64_t tokens);

/* The share of a budget that a summary may take. */
int64_t context_summary_room(int64_t budget);

enum squeeze { SQUEEZE_SPARED_USER, SQUEEZE_CUT_USER, SQUEEZE_FAILED };

/* The last resort: shortens the largest messages until all fit, the user's own words last. */
enum squeeze context_squeeze(json_t *messages, int64_t budget);

/* Whether there was any. */
bool context_drop_reasoning(json_t *messages);
