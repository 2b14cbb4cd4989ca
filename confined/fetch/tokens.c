#include "confined/fetch/tokens.h"

#include "common/store/vault.h"
#include "common/text.h"

#define RENEW_MS (LOGIN_CHANGE_MS - 5000L)
#define POLL_US 20000

void tokens_open(struct tokens *tokens, const char *server, struct strs env)
{
	static const struct conn_ops ops = {0};

	*tokens = (struct tokens){env_get(env, "WALDO_MCP_LOGIN"), {env, server, RENEW_MS}};
	if (tokens->name)
		tokens->hands = conn_new(loop_new(), os_stdio(OS_STDERR), &ops, NULL);
}

void tokens_release(struct tokens *tokens)
{
	struct loop *loop = tokens->hands ? conn_loop(tokens->hands) : NULL;

	conn_free(tokens->hands);
	if (loop)
		loop_free(loop);
	json_decref(tokens->login);
	free(tokens->stored);
	arena_release(&tokens->arena);
}

const char *tokens_access(const struct tokens *tokens)
{
	return json_text_at(tokens->login, "access_token");
}

static void note_secrets(struct tokens *tokens)
{
	struct strs members = STRS("access_token", "refresh_token", "client_secret");

	FOR_EACH (member, members) {
		OWNED(buf) struct buf quoted = {0};
		const json_t *secret = json_object_get(tokens->login, *member);

		if (json_string_length(secret) < SECRET_MASKED_FROM)
			continue;
		json_append(&quoted, secret);
		buf_truncate(&quoted, quoted.n - 1);
		if (!strs_has(tokens->seen, quoted.at + 1))
			strs_add(&tokens->arena, &tokens->seen, arena_text(&tokens->arena, quoted.at + 1));
	}
}

static void note_stored(struct tokens *tokens, const char *value)
{
	free(tokens->stored);
	tokens->stored = value ? xstrdup(value) : NULL;
	tokens->unsaved = false;
}

/* What is unsaved here stands until someone else changes the login. */
static bool take(struct tokens *tokens, bool to_change, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	int64_t deadline = clock_ms() + LOGIN_CHANGE_MS;
	struct login_stored stored;

	while (!CONN_CALL(tokens->hands, MSG(login_take, to_change), login_stored, &stored, &arena, err)) {
		if (err->code != ERR_BUSY || clock_ms() > deadline)
			return false;
		clock_sleep_us(POLL_US);
	}
	if (!str_eq(stored.value, tokens->stored)) {
		note_stored(tokens, stored.value);
		json_decref(tokens->login);
		tokens->login = stored.value ? json_parse(bytes_of(stored.value), IGNORED) : NULL;
		note_secrets(tokens);
	}
	return true;
}

static bool save(struct tokens *tokens, const char *value, struct err *err)
{
	return conn_call(tokens->hands, MSG(login_keep, value, tokens->stored), NULL, NULL, NULL, err);
}

/* Ends a change. If the vault cannot be written, the next message tries again. */
static void keep(struct tokens *tokens)
{
	OWNED(buf) struct buf value = {0};

	if (tokens->unsaved)
		json_append(&value, tokens->login);
	if (save(tokens, value.at, IGNORED) && value.at)
		note_stored(tokens, value.at);
}

/* To renew spends the refresh token, so it is not begun while the next could not be kept, as on a full disk. */
static bool can_keep(struct tokens *tokens, struct err *err)
{
	return !json_text_at(tokens->login, "refresh_token") || save(tokens, tokens->stored, err) ||
	       err->code == ERR_CONFLICT;
}

bool tokens_load(struct tokens *tokens, struct err *err)
{
	return !tokens->hands || take(tokens, false, err);
}

static void renew(struct tokens *tokens)
{
	OWNED(arena) struct arena arena = {0};
	struct oauth_web web = tokens->web;
	const char *refresh = arena_text(&arena, json_text_at(tokens->login, "refresh_token"));
	struct err err;

	web.arena = &arena;
	if (!refresh)
		return;

	bool renewed =
	        oauth_trade(&web, tokens->login, STRS("grant_type", "refresh_token", "refresh_token", refresh), &err);

	if (!renewed)
		tokens->problem = err;
	if (!renewed && err.code == ERR_DENIED)
		json_object_del(tokens->login, "refresh_token");
	tokens->unsaved |= renewed || !str_eq(refresh, json_text_at(tokens->login, "refresh_token"));
	note_secrets(tokens);
}

bool tokens_replace(struct tokens *tokens, const char *refused)
{
	OWNED(mem) char *old = xstrdup(refused ?: "");
	struct err err;

	if (!tokens->hands)
		return false;
	if (!can_keep(tokens, &err) || !take(tokens, true, &err)) {
		tokens->problem = err;
		return false;
	}
	tokens->problem = (struct err){0};
	if (str_eq(tokens_access(tokens), old))
		renew(tokens);
	keep(tokens);
	return tokens_access(tokens) && !str_eq(tokens_access(tokens), old);
}

/* A vault that no longer opens may no longer have the login. */
void tokens_prepare(struct tokens *tokens)
{
	if (!tokens_load(tokens, &tokens->problem)) {
		json_release(&tokens->login);
		note_stored(tokens, NULL);
	}
	if (tokens->unsaved)
		keep(tokens);

	int64_t renew_at = json_integer_value(json_object_get(tokens->login, "renew_at"));

	if (renew_at && renew_at <= clock_unix_ms() && json_text_at(tokens->login, "refresh_token"))
		tokens_replace(tokens, tokens_access(tokens));
}

static bool hide(struct buf *text, const char *secret)
{
	OWNED(buf) struct buf before = {0};
	const char *rest;

	if (!strstr(buf_text(text), secret))
		return false;
	before = *text;
	*text = (struct buf){0};
	rest = before.at;
	for (const char *found; (found = strstr(rest, secret)); rest = found + strlen(secret)) {
		buf_add(text, rest, (size_t)(found - rest));
		buf_puts(text, MASK_TEXT);
	}
	buf_puts(text, rest);
	return true;
}

/* It is written afresh, since a server may escape any character. */
bool tokens_mask(const struct tokens *tokens, const json_t *message, struct buf *out)
{
	OWNED(buf) struct buf text = {0};
	bool found = false;

	if (tokens->seen.n)
		json_append(&text, message);
	FOR_EACH (secret, tokens->seen)
		found |= hide(&text, *secret);
	if (found)
		buf_add(out, text.at, text.n);
	return found;
}
