/* OAuth's requests. Each blocks. */
#pragma once

#include <curl/curl.h>

#include "confined/fetch/oauth.h"

struct oauth_web {
	struct strs env;
	const char *server; /* the MCP server's address */
	long timeout_ms;    /* 0 leaves time for a question to the user */
	struct arena *arena;
};

struct reply {
	long status;
	json_t *body; /* NULL unless it is a JSON object */
	struct challenge challenge;
};

void reply_release(struct reply *reply);

/* A POST if there is a body. It fails only if no answer came. */
bool oauth_ask(const struct oauth_web *web, const char *url, struct strs headers, const char *body, struct reply *reply,
               struct err *err);

struct challenge oauth_challenge_of(CURL *easy, struct arena *arena);

/* Trades `grant`, which is pairs as for oauth_form, for tokens, and takes those into `login`. ERR_DENIED if the grant
 * is of no more use. The error has none of the server's own words, which may repeat a token. */
bool oauth_trade(const struct oauth_web *web, json_t *login, struct strs grant, struct err *err);

/* Asks the MCP server, with the user's `headers`, where and for what to log in. */
bool oauth_discover(const struct oauth_web *web, struct strs headers, struct provider *provider, struct err *err);
