/* What the kinds of turn have in common. */
#pragma once

#include "proto/messages.h"

#define TURN_MAX_IMAGES 8
#define TURN_MAX_IMAGE_BYTES (15 * MIB / 2) /* of all together: in base64, their message must fit an export's frame */

/* ERR_LIMIT if they are too many, or too large together, for one prompt. */
bool images_fit(struct image_list images, struct err *err);

/* A cost that is negative counts as unknown, and the sum stops at the greatest number. */
void bill_add(struct bill *bill, const struct usage *usage);

/* The model works on it, step by step. */
static inline bool turn_is_task(enum turn_kind kind)
{
	return kind == TURN_PROMPT || kind == TURN_PLAN || kind == TURN_COMMAND;
}

/* It adds the user's words to the conversation. */
static inline bool turn_has_prompt(enum turn_kind kind)
{
	return turn_is_task(kind) || kind == TURN_SHELL;
}

static inline bool turn_runs_tools(enum turn_kind kind)
{
	return turn_has_prompt(kind) || kind == TURN_CALL;
}

static inline bool turn_uses_model(enum turn_kind kind)
{
	return turn_is_task(kind) || kind == TURN_COMPACT || kind == TURN_CHECK || kind == TURN_MODELS;
}
