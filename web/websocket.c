#include "web/websocket.h"

#include <event2/buffer.h>
#include <wslay/wslay.h>

static ssize_t take(wslay_event_context_ptr framing, uint8_t *into, size_t n, UNUSED int flags, void *arg)
{
	const struct websocket *websocket = arg;
	int got = evbuffer_remove(websocket->in, into, n);

	if (got > 0)
		return got;
	wslay_event_set_error(framing, WSLAY_ERR_WOULDBLOCK);
	return -1;
}

static ssize_t give(UNUSED wslay_event_context_ptr framing, const uint8_t *data, size_t n, UNUSED int flags, void *arg)
{
	const struct websocket *websocket = arg;

	if (evbuffer_add(websocket->out, data, n) != 0)
		die("out of memory");
	return (ssize_t)n;
}

static void on_message(UNUSED wslay_event_context_ptr framing, const struct wslay_event_on_msg_recv_arg *got, void *arg)
{
	struct websocket *websocket = arg;

	if (websocket_is_over(websocket))
		return;
	if (got->opcode == WSLAY_TEXT_FRAME)
		websocket->message(websocket->arg, (struct bytes){(const char *)got->msg, got->msg_length});
	else if (got->opcode == WSLAY_BINARY_FRAME)
		websocket_close(websocket, CLOSE_UNSUPPORTED, "send JSON as text");
}

void websocket_open(struct websocket *websocket)
{
	static const struct wslay_event_callbacks callbacks = {take, give, .on_msg_recv_callback = on_message};

	if (wslay_event_context_server_init(&websocket->framing, &callbacks, websocket) != 0)
		die("out of memory");
	wslay_event_config_set_max_recv_msg_length(websocket->framing, WEBSOCKET_MAX_MESSAGE);
}

void websocket_release(struct websocket *websocket)
{
	wslay_event_context_free(websocket->framing);
	websocket->framing = NULL;
}

/* After a fault wslay has queued the close frame that tells of it. */
void websocket_receive(struct websocket *websocket)
{
	bool broken = wslay_event_recv(websocket->framing) != 0;

	wslay_event_send(websocket->framing);
	if (broken)
		wslay_event_shutdown_write(websocket->framing);
}

void websocket_send(struct websocket *websocket, const json_t *json)
{
	OWNED(buf) struct buf text = {0};

	json_append(&text, json);
	wslay_event_queue_msg(websocket->framing,
	                      &(struct wslay_event_msg){WSLAY_TEXT_FRAME, (uint8_t *)text.at, text.n});
	wslay_event_send(websocket->framing);
}

void websocket_close(struct websocket *websocket, enum close_code code, const char *reason)
{
	wslay_event_queue_close(websocket->framing, (uint16_t)code, (const uint8_t *)reason, strlen(reason));
	wslay_event_send(websocket->framing);
}

bool websocket_is_over(const struct websocket *websocket)
{
	return !wslay_event_get_write_enabled(websocket->framing);
}

json_t *subscription_parse(struct bytes text, struct err *err)
{
	return params_from_body(PARAMS({"type", PARAM_TEXT, true, .choices = "subscribe"}, {"session", PARAM_ID, true},
	                               {"after", PARAM_NUMBER}),
	                        text, err);
}
