/* A live session: one that a client holds, or in which something still runs. */
#pragma once

#include "hands/audit/mask.h"
#include "hands/peer.h"
#include "hands/session/setup.h"
#include "hands/session/store.h"

#define SESSION_ID_LENGTH 12

struct hold {
	struct peer *peer;
	bool can_ask;
	struct hold *next;
};

/* How much was asked for in the current minute. */
struct rate {
	int64_t since_ms, count;
};

/* Events that are numbered, but not yet stored or sent. */
struct outbox {
	struct arena arena;
	struct numbered_events events;
	size_t bytes;
	struct timer *timer;
};

struct session {
	struct hands *hands;
	struct arena arena;
	struct session_record record;
	const char *scratch;
	int64_t located; /* when the record's paths were last brought up to date */
	bool transient, unsaved, told_unscreened, told_unstored;

	struct setup *setup;
	struct mask *mask;
	struct cap_list standing; /* from flags: every command has them */
	struct grant_set granted; /* for this session, where it is not stored */
	struct grant_set used;    /* the remembered ones that a command has run on */

	struct hold *holds;
	struct open_turn *turn;
	struct command *commands;
	struct command *exclusive;    /* at level C: all others stand still for it */
	struct asking *turn_question; /* about the workspace's plug-ins */
	const char *plugins_approved;
	int64_t last_command;
	struct rate command_rate, plugin_rate, notify_rate;

	struct outbox outbox;
	struct timer *sweeper;
	struct session *next;
};

/* Makes a session live, or finds it so, and has `peer` hold it. */
struct session *session_open(struct peer *peer, const struct session_open *request, struct err *err);

/* A path as a model writes it: from the workspace, which NULL stands for, or from ~. */
const char *session_resolve(const struct session *session, const char *path, struct arena *arena, struct err *err);

/* Between turns: goes where the workspace has moved to. Fails if it cannot be found. */
bool session_follow_workspace(struct session *session, struct err *err);

/* Fails if it has moved since, and another folder has its path: that must get neither its grants nor its steps. */
bool session_check_place(const struct session *session, struct err *err);

/* Takes a client's environment, settings and flags. Nothing changes if it fails. */
bool session_configure(struct session *session, const struct session_open *request, struct err *err);

void session_unhold(struct session *session, struct peer *peer);

/* Soon, frees what has finished; and the session too, if nobody needs it. */
void session_sweep(struct session *session);

struct session *session_live(const struct hands *hands, const char *id);

/* The session that a request may act in: for a client, one that it holds; for the brain, the one
 * whose open turn has the token. Otherwise fails the call. */
struct session *session_of(struct peer *peer, struct call *call, const char *id, const char *token);

struct session_info session_describe(const struct session *session);
void session_save(struct session *session);
bool session_can_ask(const struct session *session);
bool session_read_only(const struct session *session);

/* The session has been given outside content. */
void session_taint(struct session *session, const char *source);

/* From now on, masks those of their values that look secret. */
void session_mask_variables(struct session *session, struct strs env);

/* Catches up with the vault and the workspace's .env files. What was masked stays masked. */
void session_learn_secrets(struct session *session);

const char *session_masked(const struct session *session, struct bytes text, struct arena *arena);
bool rate_allows(struct rate *rate, int64_t per_minute);
bool session_count_command(struct session *session, struct err *err); /* against commands_per_minute */
