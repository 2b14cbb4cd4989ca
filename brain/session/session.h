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
	int64_t window_tokens;      /* of its latest model, to which the plug-ins' share of a request is fitted */
	int64_t polled_job;         /* the last job that was polled, and for how long it has been silent */
	int silent_polls;
	uint64_t named_hash; /* of the named prompts that were last announced */
	bool idle;           /* closed, and kept only until there is room to store its conversation */
	struct session *next;
};

/* What a turn has in common with its sub-agents. */
struct shared {
	int64_t steps, tokens; /* against the user's limits */
	int64_t messages;      /* that the user has sent meanwhile */
	struct strs tasks;     /* the names in use */
	bool stopping;         /* nothing more starts */
};

/* The turn's own, or a sub-agent's, which has a session of its own that is never stored. */
struct scope {
	struct conn *hands;
	struct call *call; /* the think request, which events go to */
	struct think think;
	struct settings settings;
	struct session *session;
	int64_t page_bytes; /* how much of a file fits the window at once; 0 with no model */
	struct open_turn *turn;
	struct shared *shared;
	struct agent agent;
	const char *call_prefix; /* of the IDs that hands and the user are given */
	struct strs jobs;        /* the numbers of those that it started */
	int64_t heard;           /* how many of the user's messages its model has been given */
};

void scope_notice(const struct scope *scope, const char *kind, const char *fmt, ...) PRINTF(3, 4);

/* Tells the user of a job's denials, which hands reports only once the job is over. */
void scope_tell_denials(const struct scope *scope, const char *job, struct denial_list denials);

/* A setting in seconds, in which 0 is no limit, as milliseconds. */
int64_t limit_ms(int64_t seconds);
