/* What the bridge tells its client. */
#include "common/text.h"
#include "confined/fetch/exchange.h"
#include "confined/fetch/mcp_headers.h"
#include "confined/fetch/web.h"

#define TRANSPORT_ERROR (-32000)
#define LOGIN_NEEDED 401
#define SCOPE_SHOWN_MAX 400

/* In valid JSON, a line break can only be white space. */
void emit(struct bridge *bridge, const json_t *message, struct bytes text)
{
	OWNED(buf) struct buf line = {0};

	if (!tokens_mask(&bridge->tokens, message, &line))
		text.n ? buf_add(&line, text.at, text.n) : json_append(&line, message);
	for (size_t i = 0; i < line.n; i++)
		if (line.at[i] == '\n' || line.at[i] == '\r')
			line.at[i] = ' ';
	buf_puts(&line, "\n");
	if (!handle_write(os_stdio(OS_STDOUT), buf_bytes(&line), IGNORED))
		loop_stop(bridge->loop);
}

void emit_error(struct bridge *bridge, const json_t *id, json_t *error)
{
	OWNED(json) json_t *response = json_pack("{ss sO? so}", "jsonrpc", "2.0", "id", id, "error", error);

	emit(bridge, response, (struct bytes){0});
}

json_t *error_of(const char *text)
{
	return json_pack("{si so}", "code", TRANSPORT_ERROR, "message", json_of_text(text));
}

/* The user will paste these into a shell, so they have only what needs no quoting in any. */
static void add_scopes(struct buf *text, const char *scope, struct arena *arena)
{
	struct strs scopes = strs_split(bytes_of(scope).n <= SCOPE_SHOWN_MAX ? scope : NULL, " ", arena);

	FOR_EACH (each, scopes)
		if (**each != '-' &&
		    !(*each)[strspn(*each, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789:/._-")])
			buf_printf(text, " --scope %s", *each);
}

static void explain(const struct exchange *exchange, bool lacks_scope, struct buf *text)
{
	const struct tokens *tokens = &exchange->bridge->tokens;

	if (lacks_scope)
		buf_puts(text, "the server needs more rights than the login has");
	else
		buf_puts(text, exchange->token ? "the server no longer accepts the login" : "the server needs a login");
	if (!lacks_scope && tokens->problem.text[0])
		buf_printf(text, " (%.300s)", tokens->problem.text);
}

json_t *error_of_login(const struct exchange *exchange)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf text = {0};
	const struct bridge *bridge = exchange->bridge;
	struct challenge challenge = oauth_challenge_of(exchange->easy, &arena);
	long status = web_status(exchange->easy);
	bool lacks_scope = (status == 401 || status == 403) && str_eq(challenge.error, "insufficient_scope");

	if ((status != 401 && !lacks_scope) || mcp_has_authorization(bridge->headers))
		return NULL;
	explain(exchange, lacks_scope, &text);
	if (bridge->tokens.name) {
		buf_printf(&text, "; run `waldo mcp login %s", bridge->tokens.name);
		add_scopes(&text, lacks_scope ? challenge.scope : NULL, &arena);
		buf_puts(&text, "`");
	} else {
		buf_puts(&text,
		         "; only a server in your own mcp.json can have one: add it there, and run `waldo mcp login`");
	}
	return json_pack("{si so}", "code", LOGIN_NEEDED, "message", json_of_text(text.at));
}
