/* The table of providers. */
#include "brain/providers/provider.h"

#include <ctype.h>

#define IF_NAMED(own, wire) str_eq(name, own) ? &wire##_provider:

const struct provider *provider_named(const char *name)
{
	return PROVIDERS(IF_NAMED, , ) NULL;
}

/* How much of `path`, in whole segments, `base` ends with. */
static size_t overlap(const char *base, const char *path)
{
	base += strcspn(base, ":");
	base += strspn(base, ":/");

	size_t length = strlen(base);

	for (size_t n = strlen(path); n > 0; n--)
		if ((path[n] == '/' || !path[n]) && n <= length && memcmp(base + length - n, path, n) == 0)
			return n;
	return 0;
}

const char *provider_url_below(const struct endpoint *endpoint, const char *path, struct arena *arena)
{
	return arena_format(arena, "%s%s", endpoint->base_url, path + overlap(endpoint->base_url, path));
}

struct strs provider_headers(const struct provider *provider, const struct endpoint *endpoint, struct arena *arena)
{
	struct strs headers = {0};

	strs_add(arena, &headers, "Content-Type: application/json");
	if (provider && provider->header)
		strs_add(arena, &headers, provider->header);
	if (provider && !str_empty(endpoint->key))
		strs_add(arena, &headers, arena_format(arena, "%s%s", provider->key_header, endpoint->key));
	return headers;
}

const char *provider_url(const struct provider *provider, const struct endpoint *endpoint, struct arena *arena)
{
	OWNED(buf) struct buf url = {0};
	const char *name = endpoint->model;

	buf_printf(&url, "%s%s", endpoint->base_url, provider->path + overlap(endpoint->base_url, provider->path));
	if (provider->after_name) {
		buf_puts(&url, "/");
		for (name += str_starts(name, "models/") ? strlen("models/") : 0; *name; name++) {
			unsigned char letter = (unsigned char)*name;

			buf_printf(&url, isalnum(letter) || strchr("-._", letter) ? "%c" : "%%%02X", letter);
		}
		buf_puts(&url, provider->after_name);
	}
	return arena_copy(arena, url.at, url.n);
}
