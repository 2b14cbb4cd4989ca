/* What OAuth's servers say, read and checked as MCP's authorization asks. Pure. */
#pragma once

#include "common/arena.h"
#include "common/json.h"

/* The Bearer challenge of a WWW-Authenticate header. */
struct challenge {
	const char *metadata, *scope, *error;
};

/* Fills in the members that this header has. */
void oauth_read_challenge(const char *header, struct arena *arena, struct challenge *challenge);

/* Whether a secret, or a browser, may go there: https, or the loopback if the MCP server at `server` is on it too. */
bool oauth_check_address(const char *url, const char *server, struct err *err);
bool oauth_same_origin(const char *a, const char *b);
const char *oauth_origin(const char *url, struct arena *arena);

/* Where the metadata of an MCP server, and of an issuer, may be, in the order to try. */
struct strs oauth_resource_places(const char *server, struct arena *arena);
struct strs oauth_issuer_places(const char *issuer, struct arena *arena);

/* All that a login needs to know. */
struct provider {
	const char *resource, *scope;
	const char *issuer, *authorize, *token, *registration; /* the last may be NULL */
	struct strs methods;                                   /* by which a client may prove itself */
	bool sends_issuer, offers_offline;
};

/* The first fills in `resource`, `scope` and `issuer`, and the second the rest. */
bool oauth_read_resource(const json_t *metadata, const char *server, struct arena *arena, struct provider *provider,
                         struct err *err);
bool oauth_read_issuer(const json_t *metadata, const char *server, struct arena *arena, struct provider *provider,
                       struct err *err);

/* The valid scopes of these lists, each once. */
const char *oauth_scopes(struct strs lists, struct arena *arena);

/* `pairs` is names and values; a pair whose value is NULL or empty is left out. */
const char *oauth_form(struct strs pairs, struct arena *arena);
const char *oauth_escape(const char *text, struct arena *arena);

/* The code in the address that the browser was sent back to. ERR_NOT_FOUND if that is no answer to this login. */
const char *oauth_read_answer(const char *address, const char *state, const struct provider *provider,
                              struct arena *arena, struct err *err);

/* Takes a token response into a login, which keeps what the response leaves out. */
bool oauth_read_tokens(const json_t *response, int64_t now_ms, json_t *login, struct err *err);
