/* The broker as a whole. main makes one, and everything else is given it. */
#pragma once

#include "common/settings/settings.h"
#include "hands/audit/audit.h"
#include "hands/sandbox/sandbox.h"
#include "proto/conn.h"

struct hands {
	struct arena arena;
	struct paths paths;
	struct settings settings; /* as at the start; each session reads its own */
	const char *journals;
	int64_t started_ms;
	char token[TOKEN_LENGTH + 1]; /* the clients' */

	struct loop *loop;
	struct sandbox *sandbox;
	const char *unproved; /* why only the host tier can run; NULL once the system's own is proved */
	struct audit *audit;
	struct gate *gate;
	struct brain *brain;
	struct upkeep *upkeep;
	struct scheduler *scheduler;
	struct db *store;      /* opened on first use */
	struct places *places; /* likewise */

	struct peer *peers;
	struct session *sessions;
	struct session_record *records; /* theirs, which a move must reach as it does the stored ones */
	struct subscriber *subscribers;
	struct watcher *watchers;
	int64_t changes; /* see watch.h */
	struct asking *questions;
	struct remote *remotes;
	int64_t last_peer;

	/* How the lower folders reach serve/news.c. */
	struct timer *cut_off_news; /* set on finding a task that the last hands left */
	void (*post)(struct hands *hands, const struct settings *settings, struct strs env, const char *text);

	bool stopping;
};

/* Whoever is at the other end of a connection. */
enum peer_role { PEER_NEW = 1, PEER_USER = 2, PEER_BRAIN = 4 };

struct peer {
	struct hands *hands;
	struct conn *conn;
	enum peer_role role;
	enum peer_role claims; /* by the socket that it came to, until its token proves it */
	int64_t pid, number;
	int64_t refusals;
	struct remote *remote; /* where its commands run, if not here */
	struct timer *expulsion;
	struct peer *next;
};

/* Declares what serves one type of request. If that fails, so does the call; otherwise it answers, now or later. */
#define HANDLER(type) on_##type(struct peer *peer, struct call *call, struct type *request, struct err *err)

/* For a handler's last word. */
static inline bool call_answer(struct call *call, struct message response)
{
	call_reply(call, response);
	return true;
}

/* Ends the loop if hands is stopping and no session is left. */
void hands_settle(struct hands *hands);

/* Audits what is not a command. */
bool hands_note(struct hands *hands, const char *session, const char *action, const char *detail, struct err *err);

/* In constant time. An empty `expected` matches nothing. */
bool token_matches(const char *expected, const char *given);
