/* Known secret values, kept out of what a model, a log or the audit is given.
 *
 * This prevents accidents, and is no boundary. A value is missed in an encoding other than UTF-8 or UTF-16, or if a
 * job has only half written it when its output is read. */
#pragma once

#include "common/text.h"
#include "rules/matcher.h"

/* Whether the value is new. One too short to tell from ordinary text is ignored. Its first `shown` bytes are no secret:
 * the rest is masked only behind them. */
bool mask_add(struct matcher *mask, const char *value, size_t shown);

/* Appends `text` with each known value replaced. */
void mask_apply(struct matcher *mask, struct bytes text, struct buf *out);

/* How much of the end of `text` a stream holds back until more arrives: its unfinished line, up to
 * the length of the longest value. It must not depend on whether that begins a value, since a
 * command can see what is held back, and would learn every secret a byte at a time. */
size_t mask_pending(struct matcher *mask, struct bytes text);
