/* The waldo-scribe that takes down the output of one session's commands. Hands never reads their pipes. */
#pragma once

#include "hands/core/hands.h"
#include "hands/sandbox/helper.h"

/* Set `hands`. */
struct scribe {
	struct hands *hands;
	struct helper helper;
	bool works;
	size_t told; /* how many of the session's secrets it has */
	struct tap *taps;
};

/* Starts it, unless it runs. */
bool scribe_start(struct scribe *scribe, struct err *err);
void scribe_release(struct scribe *scribe);

/* Has it mask these, if it runs, in all that it reads once this has returned. The list only ever grows. */
bool scribe_mask(struct scribe *scribe, struct mask_value_list secrets, struct err *err);

struct tap_ops {
	void (*live)(void *arg, const struct command_output *output);
	void (*heard)(void *arg);
	void (*taken)(void *arg, const struct tap_taken *taken);
	void (*over)(void *arg, const struct tap_taken *all); /* if it is eager */
};

/* After scribe_start. Takes the command's stdout and stderr, either of which may be NO_HANDLE. What is too long to show
 * goes to files whose paths start with `stem`. */
struct tap *tap_open(struct scribe *scribe, struct tap_start order, const os_handle pipes[2], const char *stem,
                     const struct tap_ops *ops, void *arg);
void tap_free(struct tap *tap); /* not while a take is under way */

/* `heard` runs once stdout holds `until`, which may be NULL, or is full. */
void tap_watch(struct tap *tap, const char *until);

/* Stops reading from its scribe, or goes on. */
void tap_pause(struct tap *tap, bool paused);

/* `taken` runs once, from the loop. If the scribe has failed, the output is a sentence that says so. */
void tap_take(struct tap *tap, struct tap_take request);
