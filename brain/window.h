/* Keeps a turn's requests within the model's window: trims, then summarises, then squeezes. */
#pragma once

#include "brain/providers/model.h"
#include "brain/session/session.h"

enum pressure {
	PRESSURE_USUAL,    /* compact if the estimate says so */
	PRESSURE_OVERFLOW, /* the server said so */
	PRESSURE_ALL,      /* the user said so: summarise everything */
};

/* The owner sets the first four members. */
struct window {
	struct scope *scope;
	struct model *model;
	void (*fitted)(void *arg, const struct err *failure); /* NULL: the request fits */
	void *arg;

	struct buf system;
	json_t *tools;
	uint64_t prefix_hash;
	int64_t prefix_tokens;
	bool compacted;  /* for the request in hand */
	int64_t ceiling; /* a budget learned from an overflow; 0 if there was none */

	int64_t before; /* of the compaction under way: the tokens that it began with, */
	size_t cut;     /* and how many messages are being summarised */
};

/* How much of AGENTS.md and the list of skills the window can spare. */
int64_t window_instruction_bytes(const struct window *window);

/* Sets what comes before the messages: the system prompt, and the tools, which it takes. */
void window_set_prefix(struct window *window, json_t *tools);

/* Reasoning is bound to the prefix that it was written under, so this drops it if that has changed. */
bool window_adopt_prefix(struct window *window, struct err *err);

/* Fails if the message could not be sent even with nothing else. */
bool window_admits(const struct window *window, const char *prompt, struct err *err);

/* Ends by calling `fitted`, perhaps before it returns. It may use the model meanwhile. */
void window_fit(struct window *window, enum pressure pressure);

struct model_request window_request(const struct window *window);

/* Counts a reply to window_request, before it joins the conversation, and emits `usage`. */
void window_observe(struct window *window, const struct model_reply *reply);

void window_release(struct window *window);
