#include "brain/providers/address.h"

#include "brain/providers/sigv4.h"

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

const char *address_below(const struct endpoint *endpoint, const char *path, struct arena *arena)
{
	return arena_format(arena, "%s%s%s", endpoint->base_url, path + overlap(endpoint->base_url, path),
	                    endpoint->query ?: "");
}

const char *address_of_reply(const struct provider *provider, const struct endpoint *endpoint, struct arena *arena)
{
	bool vertex = str_eq(endpoint->cloud, "vertex");
	const struct route *route = vertex ? &provider->on_vertex : &provider->route;
	const char *name = endpoint->model + (str_starts(endpoint->model, "models/") ? strlen("models/") : 0);

	if (!route->after_name)
		return address_below(endpoint, route->path, arena);
	return arena_format(arena, "%s%s/%s%s", endpoint->base_url,
	                    route->path + overlap(endpoint->base_url, route->path),
	                    wire_escaped(name, vertex ? "@" : "", arena), route->after_name);
}

/* A cloud takes a key of its own kind in one header, and the token of a login in another. */
static const char *key_header(const struct provider *provider, const struct endpoint *endpoint)
{
	static const char bearer[] = "Authorization: Bearer ";

	if (str_eq(endpoint->cloud, "azure"))
		return str_starts(endpoint->key, "eyJ") ? bearer : "api-key: ";
	if (str_eq(endpoint->cloud, "vertex"))
		return str_starts(endpoint->key, "AIza") || str_starts(endpoint->key, "AQ.") ? "x-goog-api-key: "
		                                                                             : bearer;
	return provider->key_header;
}

struct http_request address_request(const struct model_access *access, const char *url, struct bytes body,
                                    struct arena *arena)
{
	const struct endpoint *endpoint = &access->endpoint;
	const struct provider *provider = provider_named(endpoint->provider);
	struct http_request request = {url, .body = body};

	if (body.at)
		strs_add(arena, &request.headers, "Content-Type: application/json");
	if (provider && provider->header && !endpoint->cloud)
		strs_add(arena, &request.headers, provider->header);
	if (access->given.access_id)
		sigv4_sign(&request, &access->given, endpoint->region, arena);
	else if (provider && !str_empty(endpoint->key))
		strs_add(arena, &request.headers,
		         arena_format(arena, "%s%s", key_header(provider, endpoint), endpoint->key));
	return request;
}
