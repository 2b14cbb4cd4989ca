/* One turn, from hands' `think` to its outcome. turn.c prepares and ends it; steps.c is the agent loop. */
#pragma once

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

	int64_t steps;
	int64_t failed_steps; /* these three count in a row */
	int unfinished_replies;
	bool overflowed;
	struct repeats repeats;
	struct buf answer;
	struct buf said;          /* by the user, and not yet in the conversation */
	struct err store_failure; /* its text is empty unless a result could not be stored */
};

/* Answers the call when the turn ends, which may be at once. */
void turn_start(struct brain *brain, struct session *session, struct call *call, const struct think *think);

/* Takes words of the user's. Changes that have not started were planned without them, and are not made. */
void turn_hear(struct open_turn *turn, const char *text);

/* Moves those words into the conversation, which must have no open call. */
bool turn_store_said(struct open_turn *turn, struct err *err);

/* These free the turn. Calls that are still open get a result, so the conversation can go on later. */
void turn_end(struct open_turn *turn, enum ending ending, const char *reason);
void turn_stop(struct open_turn *turn, enum ending ending, const char *fmt, ...) PRINTF(3, 4);

/* Asks the model, runs its calls, and goes on until the turn ends. */
void steps_start(struct open_turn *turn);
