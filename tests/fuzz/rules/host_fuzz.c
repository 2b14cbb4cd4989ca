/* Hosts, URLs, proxy variables and proxy replies. A canonical host is its own canonical form. */
#include "rules/proxy.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(arena) struct arena arena = {0};
	struct bytes bytes = {(const char *)data, size};
	const char *text = arena_copy(&arena, data, size);
	struct host target = {"a.example", 443};
	struct proxy proxy;
	struct err err;

	const char *canonical = host_canonical(text, &arena, &err);
	if (canonical &&
	    !(str_eq(canonical, host_canonical(canonical, &arena, &err)) && host_covers(canonical, canonical)))
		abort();
	proxy_choose(&(struct proxies){.https = text}, &target, &arena, &proxy, &err);
	proxy_bypassed(text, &target);
	target = host_of_address(address_loopback(true), 80);
	proxy_bypassed(text, &target);
	if (proxy_reply_ended(bytes))
		proxy_reply_check(bytes, &err);
	return 0;
}
