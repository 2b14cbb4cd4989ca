/* Runs the tool calls of one reply, in their order; only sub-agents, and those that change nothing, overlap. */
#pragma once

#include "brain/session/session.h"

#define BATCH_MAX_RUNNING 16

struct batch;

struct batch_summary {
	uint64_t hash; /* of the calls and their results, whatever order they ended in */
	bool all_failed;
	bool progress; /* a job was waited for, or seen to move on */
};

struct batch_ops {
	/* Exactly once for each call. After false, no more calls start, and `done` follows. */
	bool (*result)(void *arg, json_t *message);
	void (*done)(void *arg, const struct batch_summary *summary); /* may free the batch */
};

/* `calls` are an assistant message's; `offered` are the tools' definitions. */
struct batch *batch_new(struct scope *scope, const json_t *offered, json_t *calls, const struct batch_ops *ops,
                        void *arg);

/* Before batch_run: the calls that can run, as a new array. Each has its `name`, and its `arguments` as an object in
 * the tool's own terms. */
json_t *batch_as_taken(const struct batch *batch);

/* The callbacks may run before it returns. */
void batch_run(struct batch *batch);

/* Once the turn is stopping: `done` follows when the running calls have told what they did, perhaps at once. */
void batch_stop(struct batch *batch);

/* No more calls start that may change something. */
void batch_overrule(struct batch *batch);

/* Calls that have not ended are cancelled, and get a result that says so. `done` does not run. NULL is fine. */
void batch_free(struct batch *batch);
