/* A tool, and one use of it. Adding a tool is a start function, a row in common/tools.h and an entry in
 * data/tools.json. */
#pragma once

#include "brain/session/session.h"

struct use;

/* The arguments fit the schema. It ends with use_finish, at once or later; then the use may be gone. */
typedef void start_fn(struct use *use);
typedef void answer_fn(struct use *use, struct frame *response, const struct err *err);

struct use {
	struct scope *scope;
	start_fn *start;
	const char *id, *name;
	struct bytes given; /* the text of the arguments */
	json_t *arguments;
	struct server *plugin; /* whose tool it is, or NULL */
	struct arena arena;
	void *state; /* the tool's */

	/* Optional, and set by the tool. `interrupt` must bring use_finish about soon; `release` runs however it ends.
	 */
	start_fn *interrupt, *release;
	struct use *next; /* in a plug-in's queue */

	/* The result, which the tool fills in. */
	struct buf text;
	json_t *images;
	bool progress;   /* it waited for a job, or shows that one moves on, even if it reads like the last one */
	bool stopped;    /* it was refused or cut short, so the calls that build on it must not run */
	bool taken_back; /* some of its work was, so it has failed whatever the tool says */

	struct batch *batch;
	int64_t request;
	answer_fn *answered;
};

/* Asks hands, one request at a time. Once the turn is stopping, it finishes the use instead. */
void use_ask(struct use *use, struct message request, answer_fn *answered);

/* For a use that the turn's end cuts short. */
void use_interrupted(struct use *use);

void use_finish(struct use *use, bool failed);
void use_fail(struct use *use, const char *fmt, ...) PRINTF(2, 3);

/* Fails with what hands refused, and what the model should do about it. */
void use_refused(struct use *use, const struct err *err);

/* For an answer_fn: reads the response. If there is none, fails the use and returns false. */
#define USE_READ(use, response, err, type, out) use_read(use, response, err, type##_shape(), (struct type *){out})
bool use_read(struct use *use, struct frame *response, const struct err *err, const struct shape *shape, void *out);

/* Arguments. A whole number is held within 2^53; one that is absent is 0. */
int64_t use_number(const struct use *use, const char *name);
bool use_flag(const struct use *use, const char *name);

/* Adds a line in brackets to the result: waldo's words, rather than the command's. */
void use_remark(struct use *use, const char *fmt, ...) PRINTF(2, 3);

/* These add a command's output and denials to the result, and how it ended. True if it failed. */
void report_output(struct use *use, const struct result *result);
bool report_ending(struct use *use, const struct result *result);

/* What the user allowed while it ran, and what it was denied. report_output includes this. */
void report_reach(struct use *use, const struct result *result);

/* Tells what became of the files in which the call put the mask. If that replaced a secret, the call fails. */
void report_masks(struct use *use, struct masked_file_list files);

start_fn shell_start, exec_start, repl_start, job_start, plan_start, task_start, file_tool_start, plugin_call_start;
