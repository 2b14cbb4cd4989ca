/* A client's frames give the same subscriptions whole and byte by byte. */
#include <event2/buffer.h>

#include "web/websocket.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void judge(struct bytes text, struct buf *accepted)
{
	struct err err;
	OWNED(json) json_t *request = subscription_parse(text, &err);

	if (!request)
		return;
	if (str_empty(json_text_at(request, "session")) || number_at(request, "after") < 0)
		abort();
	json_append(accepted, request);
}

static void on_message(void *accepted, struct bytes text)
{
	if (text.n > WEBSOCKET_MAX_MESSAGE)
		abort();
	judge(text, accepted);
}

static struct buf accepted_from(struct bytes stream, size_t step)
{
	struct buf accepted = {0};
	OWNED(websocket) struct websocket websocket = {evbuffer_new(), evbuffer_new(), on_message, &accepted};

	websocket_open(&websocket);
	for (size_t at = 0; at < stream.n && !websocket_is_over(&websocket); at += step) {
		evbuffer_add(websocket.in, stream.at + at, step);
		websocket_receive(&websocket);
	}
	evbuffer_free(websocket.in);
	evbuffer_free(websocket.out);
	return accepted;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes stream = {(const char *)data, size};
	OWNED(buf) struct buf whole = accepted_from(stream, size);
	OWNED(buf) struct buf split = accepted_from(stream, 1);

	if (!str_eq(buf_text(&whole), buf_text(&split)))
		abort();
	judge(stream, &whole);
	return 0;
}
