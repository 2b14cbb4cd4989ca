/* When to try again, and when to leave an endpoint alone. Pure. */
#pragma once

#include "brain/providers/fault.h"

#define BREAKER_FAILURES 3
#define BREAKER_REST_MS 30000
#define RETRY_MAX_BACKOFF_MS 30000
#define RETRY_MAX_WAIT_MS 120000 /* of a server's asking */
#define RETRY_UNREACHABLE 2      /* for a server that has not answered in this turn */

/* `{0}` is closed. After its rest it lets a request through, and one more failure opens it again. */
struct breaker {
	int64_t failures; /* in a row */
	int64_t open_until;
};

void breaker_fail(struct breaker *breaker, int64_t now);
void breaker_trip(struct breaker *breaker, int64_t now, int64_t wait_ms);
bool breaker_is_open(const struct breaker *breaker, int64_t now);

struct retry_state {
	int64_t retries, max_retries; /* of this request, on this endpoint */
	int64_t first_wait_ms;
	bool answered; /* the endpoint has, in this turn */
};

/* How long to wait before the next try, or -1 for none. `random` is any 32 random bits. */
int64_t retry_wait(const struct fault *fault, const struct retry_state *state, uint32_t random);
