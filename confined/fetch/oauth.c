#include "confined/fetch/oauth.h"

#include <curl/curl.h>
#include <event2/http.h>

#include "rules/host.h"
#include "rules/servers.h"

#define ADDRESS_MAX 8192
#define SCOPES_MAX 256
#define TOKEN_MAX (16 * KIB)
#define LIFETIME_MAX_S (10.0 * 365 * 24 * 60 * 60)
#define RENEW_EARLY_MS 60000
#define BLANKS " \t"

static const char *take_value(const char **rest, struct arena *arena)
{
	OWNED(buf) struct buf value = {0};
	const char *at = *rest;

	if (*at != '"') {
		*rest += strcspn(at, "," BLANKS);
		return arena_copy(arena, at, (size_t)(*rest - at));
	}
	for (at++; *at && *at != '"'; at++) {
		at += *at == '\\' && at[1];
		buf_add(&value, at, 1);
	}
	*rest = at + (*at == '"');
	return arena_text(arena, buf_text(&value));
}

void oauth_read_challenge(const char *header, struct arena *arena, struct challenge *challenge)
{
	bool bearer = false;

	while (*(header += strspn(header, "," BLANKS))) {
		size_t n = strspn(header, HTTP_TOKEN_CHARACTERS);
		const char *name = arena_copy(arena, header, n);

		header += n + strspn(header + n, BLANKS);
		if (*header != '=') {
			bearer = n ? curl_strequal(name, "Bearer") : bearer;
			header += !n;
			continue;
		}
		header += 1 + strspn(header + 1, BLANKS);

		const char *value = take_value(&header, arena);
		const char **slot = curl_strequal(name, "resource_metadata") ? &challenge->metadata
		                    : curl_strequal(name, "scope")           ? &challenge->scope
		                    : curl_strequal(name, "error")           ? &challenge->error
		                                                             : NULL;

		if (bearer && slot)
			*slot = value;
	}
}

/* Printable ASCII, with no space. */
static bool is_word(const char *text, size_t max)
{
	if (!text)
		return false;
	for (const char *at = text; *at; at++)
		if (*at <= ' ' || *at > '~')
			return false;
	return *text && strlen(text) <= max;
}

static bool is_secure(const char *url)
{
	return curl_strnequal(url, "https:", strlen("https:"));
}

bool oauth_check_address(const char *url, const char *server, struct err *err)
{
	struct bytes credentials;
	struct host host, servers;

	if (!is_word(url, ADDRESS_MAX) || strpbrk(url, "#\\\"") || !url_authority(url, &credentials, &host, err) ||
	    credentials.n)
		return err_set(err, ERR_INVALID, "\"%.200s\" is no plain http or https address", url ?: "");
	return is_secure(url) ||
	       (host_is_loopback(&host) && url_authority(server, &credentials, &servers, err) &&
	        host_is_loopback(&servers)) ||
	       err_set(err, ERR_INVALID, "%.200s is not encrypted, and a login takes https", url);
}

bool oauth_same_origin(const char *a, const char *b)
{
	OWNED(arena) struct arena arena = {0};

	return is_secure(a) == is_secure(b) && str_eq(host_of_url(a, &arena, IGNORED), host_of_url(b, &arena, IGNORED));
}

static const char *past_origin(const char *url)
{
	const char *authority = strstr(url, "//");

	return authority ? authority + 2 + strcspn(authority + 2, "/?#") : url;
}

const char *oauth_origin(const char *url, struct arena *arena)
{
	return arena_copy(arena, url, (size_t)(past_origin(url) - url));
}

/* Without a final slash. */
static const char *path_of(const char *url, struct arena *arena)
{
	const char *path = past_origin(url);
	size_t n = strcspn(path, "?#");

	return arena_copy(arena, path, n - (n && path[n - 1] == '/'));
}

static const char *well_known(const char *url, const char *name, const char *path, struct arena *arena)
{
	return arena_format(arena, "%s/.well-known/%s%s", oauth_origin(url, arena), name, path);
}

struct strs oauth_resource_places(const char *server, struct arena *arena)
{
	const char *path = path_of(server, arena);
	struct strs places = {0};

	if (*path)
		strs_add(arena, &places, well_known(server, "oauth-protected-resource", path, arena));
	strs_add(arena, &places, well_known(server, "oauth-protected-resource", "", arena));
	return places;
}

struct strs oauth_issuer_places(const char *issuer, struct arena *arena)
{
	const char *path = path_of(issuer, arena);
	struct strs places = {0};

	strs_add(arena, &places, well_known(issuer, "oauth-authorization-server", path, arena));
	strs_add(arena, &places, well_known(issuer, "openid-configuration", path, arena));
	if (*path)
		strs_add(arena, &places,
		         arena_format(arena, "%s%s/.well-known/openid-configuration", oauth_origin(issuer, arena),
		                      path));
	return places;
}

static struct strs texts_at(const json_t *object, const char *key, struct arena *arena)
{
	struct strs texts = {0};

	EACH_ITEM (item, json_object_get(object, key))
		if (json_is_string(item))
			strs_add(arena, &texts, arena_text(arena, json_string_value(item)));
	return texts;
}

/* Else a server could have the user log in to another, and be given that one's token. */
static bool is_part_of(const char *server, const char *resource, struct arena *arena)
{
	return oauth_same_origin(server, resource) && str_starts(arena_format(arena, "%s/", path_of(server, arena)),
	                                                         arena_format(arena, "%s/", path_of(resource, arena)));
}

bool oauth_read_resource(const json_t *metadata, const char *server, struct arena *arena, struct provider *provider,
                         struct err *err)
{
	const char *resource = json_text_at(metadata, "resource") ?: "";
	struct strs issuers = texts_at(metadata, "authorization_servers", arena);

	if (!is_part_of(server, resource, arena))
		return err_set(err, ERR_DENIED, "its metadata is for another server, \"%.200s\"; check the url",
		               resource);
	if (!issuers.n)
		return err_set(err, ERR_INVALID, "its metadata names no authorization server");
	provider->resource = arena_text(arena, resource);
	provider->scope = oauth_scopes(texts_at(metadata, "scopes_supported", arena), arena);
	provider->issuer = issuers.at[0];
	return oauth_check_address(provider->issuer, server, err);
}

/* URL libraries add a slash to a bare host, and both spellings lead to the same metadata. */
static bool is_same_issuer(const char *a, const char *b)
{
	size_t n = strlen(a), m = strlen(b);

	return bytes_eq((struct bytes){a, n - (n && a[n - 1] == '/')}, (struct bytes){b, m - (m && b[m - 1] == '/')});
}

bool oauth_read_issuer(const json_t *metadata, const char *server, struct arena *arena, struct provider *provider,
                       struct err *err)
{
	const char *issuer = json_text_at(metadata, "issuer") ?: "";

	if (!is_same_issuer(issuer, provider->issuer))
		return err_set(err, ERR_DENIED, "the metadata of %.200s names another issuer, \"%.200s\"",
		               provider->issuer, issuer);
	if (!strs_has(texts_at(metadata, "code_challenge_methods_supported", arena), "S256"))
		return err_set(err, ERR_DENIED,
		               "%.200s does not offer PKCE with S256, without which a login can be stolen", issuer);
	provider->issuer = arena_text(arena, issuer);
	provider->authorize = arena_text(arena, json_text_at(metadata, "authorization_endpoint"));
	provider->token = arena_text(arena, json_text_at(metadata, "token_endpoint"));
	provider->registration = arena_text(arena, json_text_at(metadata, "registration_endpoint"));
	provider->methods = texts_at(metadata, "token_endpoint_auth_methods_supported", arena);
	provider->sends_issuer =
	        json_is_true(json_object_get(metadata, "authorization_response_iss_parameter_supported"));
	provider->offers_offline = strs_has(texts_at(metadata, "scopes_supported", arena), "offline_access");
	return (oauth_check_address(provider->authorize, server, err) || err_context(err, "authorization_endpoint")) &&
	       (oauth_check_address(provider->token, server, err) || err_context(err, "token_endpoint"));
}

const char *oauth_scopes(struct strs lists, struct arena *arena)
{
	struct strs scopes = {0};

	FOR_EACH (list, lists) {
		struct strs words = strs_split(*list, " ", arena);

		FOR_EACH (word, words)
			if (scopes.n < SCOPES_MAX && is_word(*word, KIB) && !strs_has(scopes, *word))
				strs_add(arena, &scopes, *word);
	}
	return strs_join(scopes, " ", arena);
}

const char *oauth_escape(const char *text, struct arena *arena)
{
	OWNED(mem) char *escaped = xchecked(evhttp_uriencode(text, -1, false));

	return arena_text(arena, escaped);
}

const char *oauth_form(struct strs pairs, struct arena *arena)
{
	struct strs fields = {0};

	for (size_t i = 0; i + 1 < pairs.n; i += 2)
		if (!str_empty(pairs.at[i + 1]))
			strs_add(arena, &fields,
			         arena_format(arena, "%s=%s", pairs.at[i], oauth_escape(pairs.at[i + 1], arena)));
	return strs_join(fields, "&", arena);
}

/* As NAME=value. A NUL would hide the rest of a value from a comparison, so such a value stays as it is written. */
static struct strs query_of(const char *address, struct arena *arena)
{
	const char *query = strchr(address, '?') ?: "?";
	struct strs fields = strs_split(arena_copy(arena, query + 1, strcspn(query + 1, "#\r\n" BLANKS)), "&", arena);

	FOR_EACH (field, fields) {
		size_t n;
		OWNED(mem) char *plain = xchecked(evhttp_uridecode(*field, true, &n));

		if (strlen(plain) == n)
			*field = arena_text(arena, plain);
	}
	return fields;
}

const char *oauth_read_answer(const char *address, const char *state, const struct provider *provider,
                              struct arena *arena, struct err *err)
{
	struct strs query = query_of(address, arena);
	const char *issuer = env_get(query, "iss"), *error = env_get(query, "error"), *code = env_get(query, "code");

	if (!str_eq(env_get(query, "state"), state))
		err_set(err, ERR_NOT_FOUND, "that is not the address that this login ends at; still waiting");
	else if (issuer ? !str_eq(issuer, provider->issuer) : provider->sends_issuer)
		err_set(err, ERR_DENIED, "the answer does not name %.200s as its issuer, so it is not used",
		        provider->issuer);
	else if (error || str_empty(code))
		err_set(err, ERR_DENIED, "the login was refused: %.100s %.300s", error ?: "no code came",
		        env_get(query, "error_description") ?: "");
	else
		return code;
	return NULL;
}

/* When to renew a token; 0 if that is not known. Some servers send the number as a string. */
static int64_t renewal_of(const json_t *lifetime, int64_t now_ms)
{
	double seconds =
	        json_is_string(lifetime) ? strtod(json_string_value(lifetime), NULL) : json_number_value(lifetime);

	if (!(seconds > 0 && seconds < LIFETIME_MAX_S))
		return 0;

	int64_t ms = (int64_t)(seconds * 1000);

	return now_ms + ms - (ms / 2 < RENEW_EARLY_MS ? ms / 2 : RENEW_EARLY_MS);
}

bool oauth_read_tokens(const json_t *response, int64_t now_ms, json_t *login, struct err *err)
{
	const char *access = json_text_at(response, "access_token"), *refresh = json_text_at(response, "refresh_token");

	if (!str_empty(refresh) && strlen(refresh) <= TOKEN_MAX)
		json_object_set_new(login, "refresh_token", json_string(refresh));
	if (!is_word(access, TOKEN_MAX) || !curl_strequal(json_text_at(response, "token_type") ?: "Bearer", "Bearer"))
		return err_set(err, ERR_INVALID,
		               "the authorization server gave no bearer token that a header can hold");
	json_object_set_new(login, "access_token", json_string(access));
	json_object_set_new(login, "renew_at",
	                    json_integer(renewal_of(json_object_get(response, "expires_in"), now_ms)));
	return true;
}
