/* The login that hands keeps for this process: see login.def. Each function may block. */
#pragma once

#include "confined/fetch/oauth_web.h"
#include "proto/conn.h"

/* Without a channel to hands it is all zero, and there is never a login. */
struct tokens {
	const char *name; /* the server's, in the user's list */
	struct oauth_web web;
	struct conn *hands;

	json_t *login;
	char *stored; /* as hands last had it */
	bool unsaved;
	struct err problem; /* why the login could not last be read or renewed */

	struct arena arena;
	struct strs seen; /* each secret so far, as JSON spells it */
};

void tokens_open(struct tokens *tokens, const char *server, struct strs env);
void tokens_release(struct tokens *tokens);

/* Catches up with the vault. */
bool tokens_load(struct tokens *tokens, struct err *err);

/* Likewise, and renews a token that is about to run out. */
void tokens_prepare(struct tokens *tokens);
const char *tokens_access(const struct tokens *tokens);

/* The server has refused `refused`, which may be NULL. Says whether there is now another to try. */
bool tokens_replace(struct tokens *tokens, const char *refused);

/* Appends a message with the secrets in it hidden. False, with nothing appended, if it has none. */
bool tokens_mask(const struct tokens *tokens, const json_t *message, struct buf *out);
