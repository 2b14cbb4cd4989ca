/* The user's HTTP proxy. */
#include "rules/proxy.h"

#include <event2/util.h>
#include <sodium.h>

#define SEPARATORS ", \t\r\n"

/* In each pair the lower-case name wins, as it does for curl. */
static const char *const variables[][2] = {
        {"http_proxy", "HTTP_PROXY"},
        {"https_proxy", "HTTPS_PROXY"},
        {"all_proxy", "ALL_PROXY"},
        {"no_proxy", "NO_PROXY"},
};

static const char *either(struct strs env, const char *const names[2], const char *fallback)
{
	for (int i = 0; i < 2; i++)
		if (!str_empty(env_get(env, names[i])))
			return env_get(env, names[i]);
	return fallback;
}

struct proxies proxies_of(struct strs env)
{
	const char *all = either(env, variables[2], NULL);

	return (struct proxies){
	        .http = either(env, variables[0], all),
	        .https = either(env, variables[1], all),
	        .bypass = either(env, variables[3], NULL),
	};
}

struct strs proxies_variables(struct strs env, struct arena *arena)
{
	struct strs set = {0};

	for (size_t i = 0; i < countof(variables); i++)
		for (int j = 0; j < 2; j++)
			if (!str_empty(env_get(env, variables[i][j])))
				strs_add(arena, &set,
				         arena_format(arena, "%s=%s", variables[i][j], env_get(env, variables[i][j])));
	return set;
}

static bool in_domain(const char *name, const char *domain)
{
	size_t n = strlen(name), m = strlen(domain);

	return n >= m && str_eq(name + n - m, domain) && (n == m || name[n - m - 1] == '.');
}

static bool entry_matches(struct bytes entry, const struct host *target)
{
	const char *slash = memchr(entry.at, '/', entry.n);
	struct host host;
	struct err err;

	if (slash)
		entry.n = slash - entry.at;
	else if (entry.n == 1 && entry.at[0] == '*')
		return true;
	while (entry.n && (entry.at[0] == '*' || entry.at[0] == '.'))
		entry = (struct bytes){entry.at + 1, entry.n - 1};
	if (!host_parse(entry, &host, &err) || (host.port && host.port != target->port))
		return false;
	if (slash)
		return host.literal && target->literal &&
		       address_within(target->address, host.address, strtol(slash + 1, NULL, 10));
	return host.literal == target->literal && in_domain(target->name, host.name);
}

bool proxy_bypassed(const char *list, const struct host *target)
{
	while (list && *(list += strspn(list, SEPARATORS))) {
		struct bytes entry = {list, strcspn(list, SEPARATORS)};

		if (entry_matches(entry, target))
			return true;
		list += entry.n;
	}
	return false;
}

static const char *authorization(struct bytes credentials, struct arena *arena)
{
	unsigned char *plain = arena_alloc(arena, credentials.n + 1);
	size_t n = 0;

	if (credentials.n == 0)
		return "";
	for (size_t i = 0; i < credentials.n; i++, n++) {
		if (credentials.at[i] == '%' && i + 2 < credentials.n &&
		    sodium_hex2bin(plain + n, 1, credentials.at + i + 1, 2, NULL, NULL, NULL) == 0)
			i += 2;
		else
			plain[n] = credentials.at[i];
	}
	if (!memchr(credentials.at, ':', credentials.n))
		plain[n++] = ':';

	size_t size = sodium_base64_encoded_len(n, sodium_base64_VARIANT_ORIGINAL);
	char *encoded = sodium_bin2base64(arena_alloc(arena, size), size, plain, n, sodium_base64_VARIANT_ORIGINAL);
	return arena_format(arena, "Proxy-Authorization: Basic %s\r\n", encoded);
}

bool proxy_choose(const struct proxies *proxies, const struct host *target, struct arena *arena, struct proxy *proxy,
                  struct err *err)
{
	const char *url = target->port == 80 ? proxies->http : proxies->https;
	struct bytes credentials;

	*proxy = (struct proxy){0};
	if (str_empty(url) || host_is_loopback(target) || proxy_bypassed(proxies->bypass, target))
		return true;
	if (!strstr(url, "://"))
		url = arena_format(arena, "http://%s", url);

	/* The URL may hold a password, so no error repeats any of it. */
	if (evutil_ascii_strncasecmp(url, "http://", strlen("http://")) != 0 ||
	    !url_authority(url, &credentials, &proxy->host, err))
		return err_set(err, ERR_INVALID,
		               "the proxy must be http://[user:password@]host:port; mend the proxy variables, list the "
		               "host in NO_PROXY, or grant *");

	const char *authority = host_text(target, arena);
	proxy->request = arena_format(arena, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", authority, authority,
	                              authorization(credentials, arena));
	return true;
}

bool proxy_reply_ended(struct bytes reply)
{
	return reply.n >= 3 &&
	       (memcmp(reply.at + reply.n - 2, "\n\n", 2) == 0 || memcmp(reply.at + reply.n - 3, "\n\r\n", 3) == 0);
}

bool proxy_reply_check(struct bytes reply, struct err *err)
{
	char start[sizeof "HTTP/1.1 200 "] = "";
	const char *status = start + strlen("HTTP/1.1 ");

	memcpy(start, reply.at, reply.n < sizeof start ? reply.n : sizeof start - 1);
	if (!str_starts(start, "HTTP/1.") || strspn(status, "0123456789") != 3)
		return err_set(err, ERR_UNAVAILABLE, "the proxy did not answer in HTTP");
	if (status[0] != '2')
		return err_set(err, ERR_UNAVAILABLE, "the proxy answered %.3s", status);
	return true;
}
