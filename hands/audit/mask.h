/* Known secret values, kept out of what a model, a log or the audit is given. */
#pragma once

#include "common/arena.h"
#include "common/text.h"
#include "hands/audit/matcher.h"

struct mask;

struct mask *mask_new(void);
void mask_free(struct mask *mask);

/* Copies the value. One too short to tell from ordinary text is ignored. */
void mask_add(struct mask *mask, const char *value);

/* Adds the secrets in the workspace's .env files. Cheap when those have not changed. */
void mask_add_dotenv(struct mask *mask, const char *workspace);

bool mask_is_empty(const struct mask *mask);
struct matches mask_find(const struct mask *mask, struct bytes text);

/* Appends `text` with each known value replaced. */
void mask_apply(const struct mask *mask, struct bytes text, struct buf *out);

/* As mask_apply, but not for values from .env files. A model can write those, and must not be able
 * to hide part of a command from the user who approves it. */
void mask_apply_own(const struct mask *mask, struct bytes text, struct buf *out);

/* How much of the end of `text` a stream holds back until more arrives: its unfinished line, up to
 * the length of the longest value. It must not depend on whether that begins a value, since a
 * command can see what is held back, and would learn every secret a byte at a time. */
size_t mask_pending(const struct mask *mask, struct bytes text);
