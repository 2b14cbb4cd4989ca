/* A stream gives the same events whole and byte by byte. */
#include "common/sse.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool note(void *seen, const struct sse_event *event, UNUSED struct err *err)
{
	buf_printf(seen, "%s|%s|", event->name, event->id);
	buf_add(seen, event->data.at, event->data.n + 1);
	return true;
}

static struct buf events_of(struct bytes stream, size_t step)
{
	struct buf seen = {0};
	OWNED(sse) struct sse sse = {note, &seen, stream.n % 4 == 0};
	struct err err;

	for (size_t at = 0; at < stream.n; at += step)
		sse_feed(&sse, (struct bytes){stream.at + at, step}, &err);
	sse_finish(&sse, &err);
	return seen;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(buf) struct buf whole = events_of((struct bytes){(const char *)data, size}, size);
	OWNED(buf) struct buf split = events_of((struct bytes){(const char *)data, size}, 1);

	if (whole.n != split.n || memcmp(buf_text(&whole), buf_text(&split), whole.n) != 0)
		abort();
	return 0;
}
