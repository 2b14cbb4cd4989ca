/* The one path for every effect: request, decision, permit, launch, run, outcome. Each stage is a type, made from the
 * one before it by the file of its name. command.c takes a request through them, and waits in between. */
#pragma once

#include "hands/command/run.h"

/* Whoever waits on a command. `changed` runs after each change in it, and `abandon` when the turn ends; either may call
 * command_unfollow. */
struct follower {
	loop_fn *changed, *abandon;
	void (*output)(void *arg, int stream, struct bytes bytes); /* if it is streamed, or a tool's */
	void *arg;
};

struct command {
	struct arena arena;
	struct request request;
	struct decision decision;
	const struct permit *permit;
	struct run *run;           /* has the launch, and the outcome */
	const struct err *refusal; /* in place of a run */

	struct follower follower;
	struct waiting *waiting; /* command.c's own */
	struct command *next;
};

/* Nothing happens until command_admit, and until then the request is borrowed. Takes `pipes`, unless NULL: a client's
 * own for stdin and stdout, or NO_HANDLE. */
struct command *command_new(const struct request *request, const os_handle pipes[2], struct follower follower);
void command_admit(struct command *command);

void command_unfollow(struct command *command);
void command_cancel(struct command *command);

/* Whether it runs, or is yet to, and has not been cancelled. */
bool command_is_alive(const struct command *command);

/* Whether there is an answer to the request: a failure, or a result for run_result. */
bool command_is_answered(const struct command *command);
const struct err *command_failure(const struct command *command); /* NULL if there is none */

/* Ends the interpreters and plug-ins that are not within what this client brings, so that its turn starts its own. */
void commands_begin_turn(const struct caller *client);

/* Answers the commands that the brain waits for, which go on as jobs. False if none can: level C is never a job. */
bool commands_background(struct session *session);

/* Cancels what the brain started and is waiting on; its jobs go on. */
void commands_end_turn(struct session *session);
bool commands_hold_turn(const struct session *session);

/* Frees those that are over. If the session is not `wanted`, cancels the rest. */
void commands_sweep(struct session *session, bool wanted);
