/* A prompt that starts with /name: one that is built in, a skill, or a plug-in's. */
#pragma once

#include "brain/session/session.h"

enum naming {
	NAMED_NOTHING, /* `text` says so, with any likely name */
	NAMED_PROMPT,  /* `text` is for the model */
	NAMED_ANSWER,  /* `text` is for the user, and the model is not asked */
	NAMED_FAILED,
};

/* The owner sets the first four members. */
struct namer {
	struct scope *scope;
	struct named_prompt_list skills;
	void (*done)(void *arg, enum naming naming, const char *text);
	void *arg;

	const char *name, *operands;
	const struct named_prompt *skill;
	json_t *images;  /* of a plug-in's prompt, while `done` runs */
	int64_t request; /* to hands; the owner forgets it if the turn ends first */
};

/* Tells the front ends of the skills and the plug-ins' prompts, if they have changed. */
void named_announce(const struct namer *namer);

/* Of the turn's prompt. `done` may run before it returns. /review also makes the scope read-only. */
void named_expand(struct namer *namer);
