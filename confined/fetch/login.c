/* OAuth's authorization code flow, with PKCE. */
#include "confined/fetch/login.h"

#include <sodium.h>

#include "common/sse.h"
#include "confined/fetch/mcp_headers.h"
#include "confined/fetch/tokens.h"
#include "rules/host.h"

#define RANDOM_BYTES 32
#define BASE64 sodium_base64_VARIANT_URLSAFE_NO_PADDING

struct attempt {
	struct arena arena;
	struct oauth_web web;
	struct tokens earlier;
	struct provider provider;
	json_t *login;
	const char *redirect, *state, *verifier, *code;
	int port;
};

static void attempt_release(struct attempt *attempt)
{
	json_decref(attempt->login);
	tokens_release(&attempt->earlier);
	arena_release(&attempt->arena);
}

static void tell(json_t *taken)
{
	OWNED(json) json_t *news = taken;
	OWNED(buf) struct buf line = {0};

	json_append(&line, news);
	buf_puts(&line, "\n");
	handle_write(os_stdio(OS_STDOUT), buf_bytes(&line), IGNORED);
}

static const char *setting(const struct attempt *attempt, const char *name)
{
	const char *value = env_get(attempt->web.env, name);

	return str_empty(value) ? NULL : value;
}

static void put(struct attempt *attempt, const char *member, const char *text)
{
	if (!str_empty(text))
		json_object_set_new(attempt->login, member, json_of_text(text));
}

static const char *base64_of(const uint8_t bytes[RANDOM_BYTES], struct arena *arena)
{
	size_t size = sodium_base64_ENCODED_LEN(RANDOM_BYTES, BASE64);

	return sodium_bin2base64(arena_alloc(arena, size), size, bytes, RANDOM_BYTES, BASE64);
}

static const char *random_text(struct arena *arena)
{
	uint8_t bytes[RANDOM_BYTES];

	randombytes_buf(bytes, sizeof(bytes));
	return base64_of(bytes, arena);
}

static const char *hash_of(const char *verifier, struct arena *arena)
{
	uint8_t hash[crypto_hash_sha256_BYTES];

	crypto_hash_sha256(hash, (const uint8_t *)verifier, strlen(verifier));
	return base64_of(hash, arena);
}

static bool choose_redirect(struct attempt *attempt, struct err *err)
{
	const char *redirect = setting(attempt, "WALDO_MCP_REDIRECT") ?: setting(attempt, "WALDO_MCP_LISTENING") ?: "";
	struct bytes credentials;
	struct host host;

	if (!str_starts(redirect, "http://") || !url_authority(redirect, &credentials, &host, err) ||
	    !strs_has(STRS("localhost", "127.0.0.1"), host.name))
		return err_set(err, ERR_CONFIG, "oauth.redirectUri must be like http://localhost:8123/callback");
	attempt->redirect = redirect;
	attempt->port = host.port;
	return true;
}

/* What was granted before is asked for again, since a server names only what is missing. */
static const char *choose_scope(struct attempt *attempt)
{
	const json_t *earlier = attempt->earlier.login;
	bool same = str_eq(json_text_at(earlier, "issuer"), attempt->provider.issuer);
	const char *scope = oauth_scopes(STRS(setting(attempt, "WALDO_MCP_SCOPE") ?: attempt->provider.scope,
	                                      same ? json_text_at(earlier, "scope") : NULL,
	                                      setting(attempt, "WALDO_MCP_MORE_SCOPE")),
	                                 &attempt->arena);

	/* With no scope a server grants its usual ones, and with this alone it would grant none of them. */
	return *scope && attempt->provider.offers_offline ? oauth_scopes(STRS(scope, "offline_access"), &attempt->arena)
	                                                  : scope;
}

static const char *method_for_secret(struct strs offered)
{
	return strs_has(offered, "client_secret_post") && !strs_has(offered, "client_secret_basic")
	               ? "client_secret_post"
	               : "client_secret_basic";
}

static void use_client(struct attempt *attempt, const char *id, const char *secret, const char *method)
{
	put(attempt, "client_id", id);
	put(attempt, "client_secret", str_eq(method, "none") ? NULL : secret);
	put(attempt, "method", method ?: method_for_secret(attempt->provider.methods));
}

/* Anew for each login, since the port differs, and a server may have forgotten the last. */
static bool register_client(struct attempt *attempt, const char *scope, struct err *err)
{
	OWNED(reply) struct reply reply = {0};
	OWNED(buf) struct buf text = {0};
	struct strs offered = attempt->provider.methods;
	const char *method = !offered.n || strs_has(offered, "none") ? "none" : method_for_secret(offered);
	OWNED(json)
	json_t *client =
	        json_pack("{ss ss ss s[o] s[ss] s[s] ss ss*}", "client_name", "waldo", "software_version",
	                  WALDO_RELEASE, "application_type", "native", "redirect_uris", json_of_text(attempt->redirect),
	                  "grant_types", "authorization_code", "refresh_token", "response_types", "code",
	                  "token_endpoint_auth_method", method, "scope", *scope ? scope : NULL);

	json_append(&text, client);
	if (!oauth_ask(&attempt->web, attempt->provider.registration,
	               STRS("Content-Type: application/json", "Accept: application/json"), text.at, &reply, err))
		return false;
	if (reply.status / 100 != 2 || str_empty(json_text_at(reply.body, "client_id")))
		return err_set(err, ERR_DENIED,
		               "it did not register waldo (HTTP %ld %.300s); in mcp.json, give it a key in headers, or a client of your own as oauth.clientId",
reply.status,
		               json_text_at(reply.body, "error_description") ?: json_text_at(reply.body, "error") ?: "");
	use_client(attempt, json_text_at(reply.body, "client_id"), json_text_at(reply.body, "client_secret"),
	           json_text_at(reply.body, "token_endpoint_auth_method"));
	return true;
}

/* An ID that is a URL is that of a metadata document, and serves with any issuer. */
static bool choose_client(struct attempt *attempt, const char *scope, struct err *err)
{
	const char *id = setting(attempt, "WALDO_MCP_CLIENT_ID"), *issuer = attempt->provider.issuer;
	const char *secret = setting(attempt, "WALDO_MCP_CLIENT_SECRET");
	const json_t *earlier = attempt->earlier.login;

	if (!id && attempt->provider.registration)
		return register_client(attempt, scope, err);
	if (!id)
		return err_set(
		        err, ERR_CONFIG,
		        "%.200s takes only clients that it knows; register one there, and put its ID in mcp.json as "
		        "oauth.clientId",
		        issuer);
	if (str_eq(json_text_at(earlier, "client_id"), id) && !str_eq(json_text_at(earlier, "issuer"), issuer) &&
	    (secret || !str_starts(id, "https://")))
		return err_set(
		        err, ERR_DENIED,
		        "it now names %.200s, but oauth.clientId was used with %.200s; if that is right, first run "
		        "`waldo mcp logout %s`",
		        issuer, json_text_at(earlier, "issuer") ?: "", attempt->earlier.name);
	use_client(attempt, id, secret, NULL);
	return true;
}

static void send_user(struct attempt *attempt, const char *scope)
{
	struct arena *arena = &attempt->arena;
	const char *endpoint = attempt->provider.authorize;

	attempt->state = random_text(arena);
	attempt->verifier = random_text(arena);

	/* OpenID Connect ignores offline_access without that prompt. */
	const char *query = oauth_form(
	        STRS("response_type", "code", "client_id", json_text_at(attempt->login, "client_id"), "redirect_uri",
	             attempt->redirect, "state", attempt->state, "code_challenge", hash_of(attempt->verifier, arena),
	             "code_challenge_method", "S256", "resource", attempt->provider.resource, "scope", scope, "prompt",
	             strs_has(strs_split(scope, " ", arena), "offline_access") ? "consent" : NULL),
	        arena);

	tell(json_pack("{ss si}", "open",
	               arena_format(arena, "%s%c%s", endpoint, strchr(endpoint, '?') ? '&' : '?', query), "port",
	               attempt->port));
}

/* Any web page can have the browser ask for the port, so what lacks the state ends nothing. */
static bool on_address(void *arg, const struct sse_event *line, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct attempt *attempt = arg;

	if (attempt->code)
		return true;
	attempt->code = arena_text(&attempt->arena,
	                           oauth_read_answer(line->data.at, attempt->state, &attempt->provider, &arena, err));
	if (!attempt->code && err->code == ERR_NOT_FOUND)
		tell(json_pack("{ss}", "note", err->text));
	return attempt->code || err->code == ERR_NOT_FOUND;
}

static bool await_code(struct attempt *attempt, struct err *err)
{
	OWNED(sse) struct sse lines = {on_address, attempt, .bare_lines = true};
	char piece[4096];

	while (!attempt->code) {
		int64_t n = handle_read(os_stdio(OS_STDIN), piece, sizeof(piece), err);

		if (n <= 0)
			return err_set(err, ERR_CLOSED, "no answer came");
		if (!sse_feed(&lines, (struct bytes){piece, (size_t)n}, err))
			return false;
	}
	return true;
}

static bool store(struct attempt *attempt, struct err *err)
{
	OWNED(buf) struct buf value = {0};
	const char *host = host_of_url(attempt->provider.token, &attempt->arena, err);

	json_append(&value, attempt->login);
	return conn_call(attempt->earlier.hands, MSG(login_keep, value.at, .host = host), NULL, NULL, NULL, err);
}

static bool log_in(struct attempt *attempt, struct err *err)
{
	struct provider *provider = &attempt->provider;
	struct strs headers = {0};

	if (!attempt->earlier.hands)
		return err_set(err, ERR_INVALID, "this is run by `waldo mcp login`");
	if (!mcp_parse_headers(setting(attempt, "WALDO_MCP_HEADERS"), &attempt->arena, &headers, err))
		return false;
	if (mcp_has_authorization(headers))
		return err_set(err, ERR_CONFIG,
		               "mcp.json gives it an Authorization header; remove that to log in instead");
	if (!choose_redirect(attempt, err) || !tokens_load(&attempt->earlier, err) ||
	    !oauth_discover(&attempt->web, headers, provider, err))
		return false;

	const char *scope = choose_scope(attempt);

	put(attempt, "issuer", provider->issuer);
	put(attempt, "token_endpoint", provider->token);
	put(attempt, "resource", provider->resource);
	put(attempt, "scope", scope);
	if (!choose_client(attempt, scope, err))
		return false;
	send_user(attempt, scope);
	return await_code(attempt, err) &&
	       oauth_trade(&attempt->web, attempt->login,
	                   STRS("grant_type", "authorization_code", "code", attempt->code, "redirect_uri",
	                        attempt->redirect, "code_verifier", attempt->verifier),
	                   err) &&
	       store(attempt, err);
}

bool login_run(const char *url, struct strs env)
{
	OWNED(attempt) struct attempt attempt = {.web = {env, url, .arena = &attempt.arena}, .login = json_object()};
	struct err err;

	tokens_open(&attempt.earlier, url, env);

	bool done = log_in(&attempt, &err);

	tell(done ? json_pack("{ss}", "scope", json_text_at(attempt.login, "scope") ?: "")
	          : json_pack("{so}", "error", json_of_text(err.text)));
	return done;
}
