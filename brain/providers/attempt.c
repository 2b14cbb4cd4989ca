/* Joins a provider's pure request and parser to HTTP and a clock. */
#include "brain/providers/attempt.h"

#define MAX_REFUSAL_BYTES (64 * KIB)
#define LINGER_MS 1000 /* for usage and the response's end, once the reply is whole */

static bool refused(const struct model_attempt *attempt)
{
	return transfer_status(attempt->transfer) >= 300;
}

static void await_more(struct model_attempt *attempt)
{
	if (attempt->reader.draft.finished || attempt->stall_ms > 0)
		timer_set(attempt->silence, attempt->reader.draft.finished ? LINGER_MS : attempt->stall_ms);
}

static void on_header(void *arg, struct bytes line)
{
	struct model_attempt *attempt = arg;

	if (refused(attempt))
		advice_read(&attempt->advice, line, clock_unix_ms());
	await_more(attempt);
}

static bool on_body(void *arg, struct bytes bytes)
{
	struct model_attempt *attempt = arg;
	bool lingering = attempt->reader.draft.finished;

	if (refused(attempt)) {
		buf_add(&attempt->refusal, bytes.at, bytes.n);
		return attempt->refusal.n < MAX_REFUSAL_BYTES;
	}

	bool ok = reader_feed(&attempt->reader, bytes);

	if (!lingering)
		await_more(attempt);
	return ok;
}

/* A reply that the server called whole stands, however the connection ended. */
static void on_done(void *arg, const struct fault *transport)
{
	struct model_attempt *attempt = arg;
	struct fault *fault = &attempt->reader.draft.fault;

	if (refused(attempt))
		fault_from_response(fault, transfer_status(attempt->transfer), attempt->advice,
		                    buf_bytes(&attempt->refusal));
	else if (transport->kind && !attempt->reader.draft.finished)
		fault_set(fault, transport->kind, "%s", transport->text);
	else if (!reader_finish(&attempt->reader))
		fault_set(fault, FAULT_PASSING, "the stream ended before the reply did");
	attempt->done(attempt->arg);
}

static void on_silence(void *arg)
{
	struct model_attempt *attempt = arg;
	struct fault stall = {0};

	fault_set(&stall, FAULT_PASSING, "stalled: nothing came for %lld s (model_stall_seconds)",
	          (long long)(attempt->stall_ms / 1000));
	on_done(attempt, &stall);
}

void attempt_start(struct model_attempt *attempt, struct loop *loop, struct http *http, const struct endpoint *endpoint,
                   struct bytes body, struct dial dial)
{
	static const struct transfer_ops ops = {on_header, on_body, on_done};
	const struct provider *provider = attempt->reader.provider;
	OWNED(arena) struct arena arena = {0};
	struct post post = {endpoint, dial, provider_url(provider, endpoint, &arena), .body = body};

	strs_add(&arena, &post.headers, "Content-Type: application/json");
	if (provider->header)
		strs_add(&arena, &post.headers, provider->header);
	if (!str_empty(endpoint->key))
		strs_add(&arena, &post.headers, arena_format(&arena, "%s%s", provider->key_header, endpoint->key));
	attempt->silence = timer_new(loop, on_silence, attempt);
	attempt->transfer = http_post(http, &post, &ops, attempt);
	await_more(attempt);
}

void attempt_release(struct model_attempt *attempt)
{
	transfer_free(attempt->transfer);
	timer_free(attempt->silence);
	reader_release(&attempt->reader);
	buf_release(&attempt->refusal);
	*attempt = (struct model_attempt){0};
}
