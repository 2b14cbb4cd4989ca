/* One turn, from hands' `think` to its outcome. turn.c starts and ends it, prompt.c makes its first message, steps.c
 * is the agent loop, and task.c runs a sub-agent as a turn within it. */
#pragma once

#include "brain/models/meter.h"
#include "brain/models/survey.h"
#include "brain/named.h"
#include "brain/window.h"

#define REPEATS_MAX_PERIOD 4

/* The last steps, to notice a model that goes round in circles. `{0}` has seen nothing. */
struct repeats {
	uint64_t recent[REPEATS_MAX_PERIOD]; /* the newest first */
	int matched[REPEATS_MAX_PERIOD];     /* steps in a row that equal the one i + 1 before them */
	int known;
	bool warned;
};

/* What turns borrow from the process. */
struct brain {
	struct loop *loop;
	struct conn *hands;
	struct store store;
	struct model_pool *pool;
	json_t *built_in_tools;
	struct timer *sync; /* of the store; it sets itself again while anything is unsaved */
};

struct open_turn {
	struct scope scope;
	struct brain *brain;
	struct window window;
	int64_t request; /* for the instructions */
	struct batch *batch;
	struct meter *meter; /* NULL with no model, and in a sub-agent */
	struct survey *survey;

	const struct tool_output *briefing; /* NULL if it could not be had */
	struct namer namer;
	struct buf notes; /* that go before the prompt */
	bool prompt_stored;
	const struct model_reply *failure; /* the one that it is ending with, if so */
	json_t *calls;                     /* of the latest step, from batch_as_taken */

	struct shared shared;           /* unused in a sub-agent */
	struct use *task;               /* the call that a sub-agent answers; NULL in the turn itself */
	struct open_turn *tasks, *next; /* its sub-agents that run */

	int64_t failed_steps; /* these three count in a row */
	int unfinished_replies;
	bool overflowed;
	struct repeats repeats;
	struct buf answer;
	json_t *said;             /* the user's messages that are not yet in the conversation */
	struct err store_failure; /* its text is empty unless a result could not be stored */
};

/* Answers the call when the turn ends, which may be at once. */
void turn_start(struct brain *brain, struct session *session, struct call *call, const struct think *think);

/* Takes words of the user's, for it and its sub-agents. */
void turn_hear(struct open_turn *turn, const char *text);

/* Those that came with a refusal are for whoever asked: this sub-agent, or with NULL the turn itself. Changes that have
 * not started were planned without them, and are not made. */
void turn_hear_refusal(struct open_turn *turn, const char *text, const char *task);

/* Whether the model will be given what it hears. */
bool turn_listens(const struct open_turn *turn);

/* Once `stopping` is set: ends it, when its calls have told what they did. */
void turn_interrupt(struct open_turn *turn);

/* Moves those words into the conversation, which must have no open call. */
bool turn_store_said(struct open_turn *turn, struct err *err);

/* These free the turn. Calls that are still open get a result, so the conversation can go on later. */
void turn_end(struct open_turn *turn, enum ending ending, const char *reason);
void turn_stop(struct open_turn *turn, enum ending ending, const char *fmt, ...) PRINTF(3, 4);

/* Its own, or in a sub-agent that of the turn itself. */
struct meter *turn_meter(const struct open_turn *turn);

/* Ends the turn, and returns false, if a spending limit forbids another request. */
bool turn_may_spend(struct open_turn *turn);

/* Frees it, and tells nobody. */
void turn_free(struct open_turn *turn);

/* The tools that it offers, as a new array. */
json_t *turn_tools(const struct open_turn *turn);

/* prompt.c. The prompt is stored as it was typed, before anything that waits, so that no crash can lose it; a /name is
 * not, until it is known. prompt_complete adds what was learnt since, and goes on to the steps. */
bool prompt_store(struct open_turn *turn, struct err *err);
void prompt_complete(struct open_turn *turn);

/* task.c: gives a sub-agent's outcome to its parent, and frees it. */
void task_answer(struct open_turn *child, enum ending ending, const char *reason);

/* Asks the model, runs its calls, and goes on until the turn ends. */
void steps_start(struct open_turn *turn);
