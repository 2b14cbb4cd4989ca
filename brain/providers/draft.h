/* A reply as it streams in: what every provider's parser writes to. Pure. */
#pragma once

#include "brain/providers/fault.h"
#include "brain/providers/model.h"

#define DRAFT_MAX_BYTES (8 * MIB)
#define NO_INDEX (-1)

/* A call, or another block whose pieces arrive by index. */
struct part {
	int64_t index;
	const char *id;      /* a call's, unique in the conversation; else NULL */
	const char *wire_id; /* as the server gave it */
	struct buf name;
	struct buf body;                /* a call's arguments, or a block's text */
	size_t first_piece, last_piece; /* of the arguments: where the one ends, and where the other starts */
	int64_t event;                  /* the one that began it */
	struct buf signature;
	json_t *native; /* owned: the provider's own form */
};

enum think_state { THINK_UNDECIDED, THINK_INSIDE, THINK_AFTER, THINK_OVER };

/* Set the first members and zero the rest. */
struct draft {
	json_t *messages;            /* the conversation so far */
	const struct model_ops *ops; /* optional: told of each piece */
	void *arg;

	struct buf text, thought;
	struct {
		struct part **at;
		size_t n;
	} parts;
	json_t *reasoning; /* owned: goes into the message */
	struct model_usage usage;
	enum model_stop stop;
	bool finished;      /* the server has said that the reply is whole */
	bool over;          /* and that nothing follows */
	struct fault fault; /* FAULT_NONE while all is well */

	enum think_state think;
	struct buf held; /* text that the parser cannot place yet */
	size_t size;
	int64_t events;
	struct arena arena;
};

void draft_text(struct draft *draft, struct bytes piece);
void draft_thought(struct draft *draft, struct bytes piece);

/* As draft_text, but a leading <think> block is reasoning. draft_flush gives up what it holds back. */
void draft_tagged_text(struct draft *draft, struct bytes piece);
void draft_flush(struct draft *draft);

/* Never NULL, but past the limit they set the fault. A missing or repeated id is replaced. */
struct part *draft_part(struct draft *draft, int64_t index);
struct part *draft_call(struct draft *draft, int64_t index, const char *wire_id, const char *name);

void part_release(struct part *part);

/* The latest part with that index, or NULL. */
struct part *draft_find(const struct draft *draft, int64_t index);

/* Appends to one of a part's buffers. draft_arguments takes a fragment of text, or a whole value. */
void draft_add(struct draft *draft, struct buf *to, struct bytes piece);
void draft_arguments(struct draft *draft, struct part *call, const json_t *arguments);

/* `reasoning`, made an empty array first if it is unset. */
json_t *draft_reasoning(struct draft *draft);

/* A way to finish other than MODEL_COMPLETE. A table of them ends with a NULL reason. */
struct stop_reason {
	const char *reason;
	enum model_stop stop;
};

/* Does nothing for an empty reason. */
void draft_finish(struct draft *draft, const char *reason, const struct stop_reason *table);

/* The assistant's message. Unless the reply is complete, it has neither calls nor reasoning. */
json_t *draft_message(const struct draft *draft, const char *origin);
void draft_release(struct draft *draft);
