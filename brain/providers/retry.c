/* Exponential back-off with jitter, and the circuit breaker. */
#include "brain/providers/retry.h"

void breaker_trip(struct breaker *breaker, int64_t now, int64_t wait_ms)
{
	breaker->failures = BREAKER_FAILURES;
	breaker->open_until = now + (wait_ms > BREAKER_REST_MS ? wait_ms : BREAKER_REST_MS);
}

void breaker_fail(struct breaker *breaker, int64_t now)
{
	if (++breaker->failures >= BREAKER_FAILURES)
		breaker_trip(breaker, now, 0);
}

bool breaker_is_open(const struct breaker *breaker, int64_t now)
{
	return now < breaker->open_until;
}

int64_t retry_wait(const struct fault *fault, const struct retry_state *state, uint32_t random)
{
	int64_t ceiling = state->first_wait_ms;

	if ((fault->kind != FAULT_PASSING && fault->kind != FAULT_UNREACHABLE) ||
	    state->retries >= state->max_retries || fault->wait_ms > RETRY_MAX_WAIT_MS)
		return -1;
	if (fault->kind == FAULT_UNREACHABLE && !state->answered && state->retries >= RETRY_UNREACHABLE)
		return -1;
	if (fault->wait_ms > 0)
		return fault->wait_ms + random % (fault->wait_ms / 10 + 1);
	for (int64_t i = 0; i < state->retries && ceiling > 0 && ceiling < RETRY_MAX_BACKOFF_MS; i++)
		ceiling *= 2;
	if (ceiling > RETRY_MAX_BACKOFF_MS)
		ceiling = RETRY_MAX_BACKOFF_MS;
	return ceiling - random % (ceiling / 2 + 1);
}
