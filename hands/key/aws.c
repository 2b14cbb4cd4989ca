#include "hands/key/aws.h"

#include <sodium.h>
#include <time.h>

#include "common/json.h"

bool aws_from_environment(struct strs env, struct aws_secret *out)
{
	*out = (struct aws_secret){env_get(env, "AWS_ACCESS_KEY_ID"), env_get(env, "AWS_SECRET_ACCESS_KEY"),
	                           env_get(env, "AWS_SESSION_TOKEN")};
	return !str_empty(out->id) && !str_empty(out->secret);
}

bool aws_from_json(struct bytes text, struct arena *arena, struct aws_secret *out)
{
	OWNED(json) json_t *json = json_parse(text, IGNORED);

	*out = (struct aws_secret){arena_text(arena, json_text_at(json, "AccessKeyId")),
	                           arena_text(arena, json_text_at(json, "SecretAccessKey")),
	                           arena_text(arena, json_text_at(json, "SessionToken"))};
	return out->id && out->secret;
}

/* The signing key of Signature Version 4. */
struct model_credentials aws_narrow(const struct aws_secret *whole, const char *region, struct arena *arena)
{
	time_t now = time(NULL);
	char *day = arena_alloc(arena, sizeof("20000101"));
	struct bytes key = bytes_of(arena_format(arena, "AWS4%s", whole->secret));
	struct strs scope = STRS(day, region, "bedrock", "aws4_request");

	strftime(day, sizeof("20000101"), "%Y%m%d", gmtime(&now));
	FOR_EACH (part, scope) {
		crypto_auth_hmacsha256_state state;
		char *next = arena_alloc(arena, crypto_auth_hmacsha256_BYTES);

		crypto_auth_hmacsha256_init(&state, (const uint8_t *)key.at, key.n);
		crypto_auth_hmacsha256_update(&state, (const uint8_t *)*part, strlen(*part));
		crypto_auth_hmacsha256_final(&state, (uint8_t *)next);
		key = (struct bytes){next, crypto_auth_hmacsha256_BYTES};
	}
	return (struct model_credentials){str_empty(whole->token) ? NULL : whole->token, whole->id, day, key};
}
