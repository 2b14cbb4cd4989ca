/* A stored conversation, made into one that a given provider accepts. Pure. */
#pragma once

#include "brain/providers/manners.h"
#include "brain/providers/wire.h"
#include "common/arena.h"

/* The one shape of id that every provider takes: nine letters or digits. */
#define CALL_ID_SIZE 10

/* Where a result can hold only text, its images follow as the user's, after these words. */
#define RESULT_IMAGES "The images from those results:"

struct said {
	const char *text; /* never empty, unless calls go with it */
	json_t *images;
};

struct past_call {
	const char *id, *name;
	const char *arguments; /* always a JSON object */
	json_t *input;         /* the same, parsed */
	struct said result;
	bool failed;
};

/* A user's message, or an assistant's with the result of each call. */
struct dialogue_entry {
	bool assistant;
	bool by_user; /* an assistant's that no model wrote */
	struct said said;
	struct {
		struct past_call *at;
		size_t n;
	} calls;
	json_t *reasoning; /* only if it is the reader's own */
};

struct dialogue {
	struct dialogue_entry *at;
	size_t n;
	json_t *lists; /* owned: those of images that were joined */
};

struct dialogue_reader {
	const char *origin;
	unsigned manners;
};

/* Borrows from `messages`, starting at index `from`. Reasoning before a message marked "fresh" was refused once, and is
 * left out. */
struct dialogue dialogue_build(json_t *messages, size_t from, const struct dialogue_reader *reader,
                               struct arena *arena);
void dialogue_release(struct dialogue *dialogue);

/* An id of the common shape that depends only on `seed`. */
void call_id_from(struct bytes seed, char id[CALL_ID_SIZE]);
