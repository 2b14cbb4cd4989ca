/* What the brain holds for a live session, and what the parts of one turn share. */
#pragma once

#include "brain/session/conversation.h"
#include "common/settings/settings.h"
#include "proto/conn.h"

struct session {
	struct conversation *conversation;
	struct plugin_set *plugins; /* NULL until a turn has some */
	struct open_turn *turn;     /* NULL between turns */
	double token_scale;         /* what the model counts for each token that we estimate; at least 1 */
	int64_t polled_job;         /* the last job that was polled, and for how long it has been silent */
	int silent_polls;
	bool idle; /* closed, and kept only until there is room to store its conversation */
	struct session *next;
};

struct scope {
	struct conn *hands;
	struct call *call; /* the think request, which events go to */
	struct think think;
	struct settings settings;
	struct session *session;
	int64_t page_bytes; /* how much of a file fits the window at once; 0 with no model */
};

void scope_notice(const struct scope *scope, const char *kind, const char *fmt, ...) PRINTF(3, 4);

/* Tells the user of a job's denials, which hands reports only once the job is over. */
void scope_tell_denials(const struct scope *scope, const char *job, struct denial_list denials);

/* A setting in seconds, in which 0 is no limit, as milliseconds. */
int64_t limit_ms(int64_t seconds);
