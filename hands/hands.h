/* The broker as a whole. main makes one, and everything else is given it. */
#pragma once

#include "common/settings/settings.h"
#include "hands/audit/audit.h"
#include "hands/sandbox/gate.h"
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
	struct db *store;      /* opened on first use */
	struct places *places; /* likewise */

	struct peer *peers;
	struct session *sessions;
	struct subscriber *subscribers;
	struct asking *questions;

	bool stopping;
};

/* Cancels all work, and ends the loop once it is over. */
void hands_stop(struct hands *hands);

/* Ends the loop if hands is stopping and no session is left. */
void hands_settle(struct hands *hands);

/* Audits what is not a command. */
bool hands_note(struct hands *hands, const char *session, const char *action, const char *detail, struct err *err);
