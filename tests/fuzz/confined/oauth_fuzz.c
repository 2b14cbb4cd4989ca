/* Whatever the servers of a login say, no endpoint is unencrypted, no token ends its header, and no code comes without
 * the state. The input is a challenge, the two metadata documents, a token response and the browser's address. */
#include "confined/fetch/oauth.h"
#include "tests/fuzz/parts.h"

#define SERVER "https://mcp.test/mcp"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds)
{
	if (!holds)
		abort();
}

static bool is_https(const char *url)
{
	return strlen(url) > 5 && url[5] == ':' && !strpbrk(url, " \r\n");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(arena) struct arena arena = {0};
	struct bytes rest = {(const char *)data, size};
	struct challenge challenge = {0};
	struct provider provider = {.issuer = "https://login.test"};

	oauth_read_challenge(arena_bytes(&arena, take_part(&rest)).at, &arena, &challenge);
	require(!strpbrk(oauth_scopes(STRS(challenge.scope), &arena), "\r\n"));

	OWNED(json) json_t *resource = json_parse(take_part(&rest), IGNORED);
	OWNED(json) json_t *issuer = json_parse(take_part(&rest), IGNORED);
	OWNED(json) json_t *tokens = json_parse(take_part(&rest), IGNORED), *login = json_object();

	if (oauth_read_resource(resource, SERVER, &arena, &provider, IGNORED)) {
		struct strs places = oauth_issuer_places(provider.issuer, &arena);

		FOR_EACH (place, places)
			require(oauth_same_origin(*place, provider.issuer));
		require(oauth_same_origin(provider.resource, SERVER));
	}
	if (oauth_read_issuer(issuer, SERVER, &arena, &provider, IGNORED))
		require(is_https(provider.authorize) && is_https(provider.token));
	if (oauth_read_tokens(tokens, 0, login, IGNORED))
		require(!strpbrk(json_text_at(login, "access_token"), "\r\n"));

	const char *address = arena_bytes(&arena, rest).at;

	require(!oauth_read_answer(address, "Z", &provider, &arena, IGNORED) || strpbrk(address, "Z%"));
	return 0;
}
