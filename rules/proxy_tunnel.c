/* What the gate says to a proxy, and makes of its reply. */
#include <event2/util.h>
#include <sodium.h>

#include "rules/proxy.h"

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
	return arena_format(arena, "Proxy-Authorization: Basic %s\r\n",
	                    arena_base64(arena, (struct bytes){(char *)plain, n}));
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
