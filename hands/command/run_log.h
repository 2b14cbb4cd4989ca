/* What a model's command prints, for the user. The start goes out as events, and the rest waits in a file. */
#pragma once

#include "hands/command/request.h"

struct run_log {
	const struct request *request;
	int64_t used; /* bytes, and TAP_EVENT_COST for each piece */
	os_handle file;
	struct buf end; /* of the rest */
	bool has_gap;   /* before that */
};

struct run_log run_log_new(const struct request *request);
void run_log_release(struct run_log *log);

/* How much it takes in all, counted as `used` is. */
int64_t run_log_room(const struct run_log *log);
void run_log_add(struct run_log *log, struct command_output output);
void run_log_tell_end(struct run_log *log);

bool HANDLER(command_log);
