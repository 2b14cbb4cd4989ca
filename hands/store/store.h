/* What hands remembers: sessions, their events, and grants. */
#pragma once

#include "common/store/db.h"
#include "hands/core/hands.h"

/* Opens it on first use. Turns that a dead hands left open are then ended. */
struct db *store_db(struct hands *hands, struct err *err);
struct db *store_db_if_made(struct hands *hands); /* NULL if there is none yet, or it does not open */

/* Has the next use start afresh. No query may be open. */
void store_drop_if_damaged(struct hands *hands);

struct session_record {
	struct session_info info;
	const char *outside;
	const char *name; /* of the workspace, as stored; `info` has its present path */
	int64_t messages; /* its conversation has at least this many */
	struct session_record *next;
};

/* The name under which another machine's workspace is stored. It may be given below in place of a path. */
const char *store_remote_name(const char *host, const char *workspace, struct arena *arena);

/* Where the workspace that is stored under a name was last seen. */
const char *store_workspace(struct hands *hands, const char *name);

/* By an ID or the start of one; with none, the most recent of the workspace at that path. */
bool store_find_session(struct hands *hands, const char *id, const char *workspace, struct arena *arena,
                        struct session_record *record, struct err *err);

bool store_save_session(struct hands *hands, const struct session_record *record, struct err *err);
bool store_list_sessions(struct hands *hands, struct sessions wanted, struct arena *arena,
                         struct session_info_list *list, struct err *err);
bool store_delete_session(struct hands *hands, const char *id, struct err *err);

/* The names of all workspaces that have sessions or grants. */
struct strs store_workspaces(struct hands *hands, struct arena *arena);

/* Gives another workspace the sessions and grants that were made from that time on. */
void store_hand_over(struct hands *hands, const char *from, const char *to, int64_t since);

struct numbered_event {
	int64_t seq, time;
	const char *type;
	struct bytes body; /* packed */
};

struct numbered_events {
	struct numbered_event *at;
	size_t n;
};

/* All of them, or none. */
bool store_add_events(struct hands *hands, const char *session, struct numbered_events events, struct err *err);

/* Rows of seq, time, type and packed body. */
sqlite3_stmt *store_events_after(struct hands *hands, const char *session, int64_t seq);

/* Rows of seq and packed body. */
sqlite3_stmt *store_events_of(struct hands *hands, const char *session, const char *type);

bool store_copy_events(struct hands *hands, const char *from, const char *to, struct err *err);
bool store_drop_events(struct hands *hands, const char *session, int64_t from_seq, struct err *err);

/* For the session's model, at its next turn. */
bool store_add_note(struct hands *hands, const char *session, const char *text, struct err *err);
void store_note_workspace(struct hands *hands, const char *name, const char *text); /* for each of its sessions */
struct strs store_take_notes(struct hands *hands, const char *session, struct arena *arena);

/* Those unused for history_days. */
struct strs store_expired_sessions(struct hands *hands, struct arena *arena);

/* Drops some of the oldest events if they take more than history_size. Whether it did. */
bool store_trim_events(struct hands *hands);

/* The file that a sync must reach. */
const char *store_log_path(const struct hands *hands, struct arena *arena);
