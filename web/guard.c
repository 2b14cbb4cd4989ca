#include "web/guard.h"

#include <ctype.h>
#include <event2/http.h>
#include <event2/util.h>
#include <sodium.h>

#define BURST_SECONDS 4
#define ONE_REQUEST 1000

void secret_make(struct secret *secret)
{
	random_hex(secret->text, sizeof(secret->text));
}

bool secret_matches(const struct secret *secret, const char *given)
{
	return given && strlen(given) == SECRET_LENGTH && sodium_memcmp(secret->text, given, SECRET_LENGTH) == 0;
}

void guard_new_link(struct guard *guard, int64_t now_ms)
{
	secret_make(&guard->link);
	guard->link_expires_ms = now_ms + LINK_MS;
}

bool guard_redeem(struct guard *guard, const char *given, int64_t now_ms)
{
	if (now_ms >= guard->link_expires_ms || !secret_matches(&guard->link, given))
		return false;
	guard->link = (struct secret){0};
	return true;
}

bool guard_rate_allows(struct guard *guard, bool known, int64_t now_ms)
{
	struct bucket *bucket = known ? &guard->known : &guard->strangers;
	int64_t earned = (now_ms - bucket->at_ms) * guard->per_second;

	*bucket = (struct bucket){bucket->spent > earned ? bucket->spent - earned : 0, now_ms};
	if (bucket->spent + ONE_REQUEST > guard->per_second * BURST_SECONDS * ONE_REQUEST)
		return false;
	bucket->spent += ONE_REQUEST;
	return true;
}

static bool same(const char *a, const char *b)
{
	return evutil_ascii_strcasecmp(a, b) == 0;
}

bool guard_check_origin(const struct guard *guard, const char *host, const char *origin, struct err *err)
{
	bool our_host = false;

	FOR_EACH (ours, guard->origins) {
		if (!host || !same(strstr(*ours, "://") + strlen("://"), host))
			continue;
		if (!origin || same(*ours, origin))
			return true;
		our_host = true;
	}
	if (our_host)
		return err_set(err, ERR_DENIED, "pages of another origin may not use this server");
	return err_set(err, ERR_DENIED,
	               "the Host header does not name this server; `waldo serve --origin` adds a name");
}

static const char *origin_of(const struct evhttp_uri *uri, struct arena *arena)
{
	const char *scheme = evhttp_uri_get_scheme(uri), *host = evhttp_uri_get_host(uri);
	const char *path = evhttp_uri_get_path(uri);
	int port = evhttp_uri_get_port(uri);

	if (!scheme || !(same(scheme, "http") || same(scheme, "https")) || str_empty(host) || strchr(host, '*') ||
	    !(str_empty(path) || str_eq(path, "/")) || evhttp_uri_get_userinfo(uri) || evhttp_uri_get_query(uri) ||
	    evhttp_uri_get_fragment(uri))
		return NULL;

	char *origin = port < 0 || port == (same(scheme, "http") ? 80 : 443)
	                       ? arena_format(arena, "%s://%s", scheme, host)
	                       : arena_format(arena, "%s://%s:%d", scheme, host, port);

	for (char *at = origin; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return origin;
}

const char *origin_parse(const char *url, struct arena *arena, struct err *err)
{
	struct evhttp_uri *uri = evhttp_uri_parse(url);
	const char *origin = uri ? origin_of(uri, arena) : NULL;

	if (uri)
		evhttp_uri_free(uri);
	if (!origin)
		err_set(err, ERR_INVALID, "\"%s\" is not an origin such as https://example.net:8443", url);
	return origin;
}

static const char *after(const char *text, const char *prefix)
{
	return evutil_ascii_strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

const char *bearer_of(const char *authorization)
{
	const char *secret = authorization ? after(authorization, "Bearer ") : NULL;

	return secret ? secret + strspn(secret, " ") : NULL;
}

const char *header_item(const char *list, const char *prefix, struct arena *arena)
{
	struct strs items = strs_split(list, ", \t", arena);

	FOR_EACH (item, items)
		if (after(*item, prefix))
			return after(*item, prefix);
	return NULL;
}
