/* The user's HTTP proxy, and which hosts go through it. */
#include "rules/proxy.h"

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
