/* Decides when a reply has stalled, and when it stands. */
#include "brain/providers/attempt.h"

#define AFTER_FINISH_MS 10000 /* for the usage, and for more calls: some servers finish each one */
#define AFTER_LAST_EVENT_MS 1000

/* Only an event restarts the clock: a gateway sends comments for as long as the model behind it hangs. A ping is an
 * event, since Anthropic sends nothing else while a model thinks unseen or writes one long argument. */
static bool on_data(void *arg, struct bytes piece)
{
	struct model_attempt *attempt = arg;
	struct reader *reader = &attempt->reader;
	const struct draft *draft = &reader->draft;
	bool was_finished = draft->finished, was_over = draft->over;
	int64_t progress = reader->progress;
	size_t size = draft->size;
	bool ok = reader_feed(reader, piece);

	if (draft->over && !was_over)
		transfer_await(&attempt->transfer, AFTER_LAST_EVENT_MS);
	else if (was_finished ? draft->size > size : reader->progress > progress)
		transfer_await(&attempt->transfer, draft->finished ? AFTER_FINISH_MS : attempt->stall_ms);
	return ok;
}

/* A reply that the server called whole stands, however the connection ended. */
static void on_ended(void *arg, const struct fault *failure)
{
	struct model_attempt *attempt = arg;
	struct draft *draft = &attempt->reader.draft;

	if (failure->kind == FAULT_STALLED && !draft->finished)
		fault_set(&draft->fault, FAULT_PASSING, "%s (model_stall_seconds)", failure->text);
	else if (failure->kind && !draft->finished && !draft->fault.kind)
		draft->fault = *failure;
	else if (!reader_finish(&attempt->reader))
		fault_set(&draft->fault, FAULT_PASSING, "the stream ended before the reply did");
	attempt->done(attempt->arg);
}

void attempt_start(struct model_attempt *attempt, const struct endpoint *endpoint, const struct http_request *request)
{
	attempt->transfer.data = on_data;
	attempt->transfer.ended = on_ended;
	attempt->transfer.arg = attempt;
	transfer_start(&attempt->transfer, endpoint, request);
	transfer_await(&attempt->transfer, attempt->stall_ms);
}

void attempt_release(struct model_attempt *attempt)
{
	transfer_release(&attempt->transfer);
	reader_release(&attempt->reader);
	*attempt = (struct model_attempt){0};
}
