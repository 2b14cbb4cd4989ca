/* Who may ask: origins, secrets and rates. Time is passed in, and nothing here does I/O. */
#pragma once

#include "common/arena.h"
#include "common/err.h"

#define SECRET_LENGTH 64
#define LINK_MS (10 * 60 * 1000)

struct secret {
	char text[SECRET_LENGTH + 1]; /* empty: nothing matches it */
};

/* A token bucket, in thousandths of a request. `{0}` is full. */
struct bucket {
	int64_t spent, at_ms;
};

struct guard {
	struct strs origins; /* as browsers spell them */
	struct secret token;
	struct secret page; /* in the page's path; it opens only the page's files */
	struct secret link; /* buys the token, once */
	int64_t link_expires_ms;

	/* Two buckets, so that a stranger's flood does not lock the user out. */
	int64_t per_second;
	struct bucket known, strangers;
};

void secret_make(struct secret *secret);
bool secret_matches(const struct secret *secret, const char *given);

/* Replaces the link. guard_redeem spends it. */
void guard_new_link(struct guard *guard, int64_t now_ms);
bool guard_redeem(struct guard *guard, const char *given, int64_t now_ms);

/* Counts one request, unless it is one too many. */
bool guard_rate_allows(struct guard *guard, bool known, int64_t now_ms);

/* The Host must be that of one of our origins, and the Origin, if there is one, that very one. */
bool guard_check_origin(const struct guard *guard, const char *host, const char *origin, struct err *err);

/* "HTTPS://Example.net:443/" gives "https://example.net". */
const char *origin_parse(const char *url, struct arena *arena, struct err *err);

/* The secret in "Bearer SECRET", or NULL. */
const char *bearer_of(const char *authorization);

/* In a header that is a list with commas, what follows `prefix` in the first item that has it, or NULL. */
const char *header_item(const char *list, const char *prefix, struct arena *arena);
