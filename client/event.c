#include "client/event.h"

static const void *body_if(struct client_event *event, const struct shape *shape)
{
	struct message message = event->frame->message;
	void *body = str_eq(shape->name, message.type) ? arena_alloc(&event->arena, shape->size) : NULL;
	struct err malformed;

	return body && message_read(message, shape, body, &event->arena, &malformed) ? body : NULL;
}

void event_deliver(const struct frame *frame, event_fn *take, void *arg)
{
	struct client_event event = {frame};

#define READ(type) event.type = body_if(&event, type##_shape());
	CLIENT_EVENTS(READ)
	take(arg, &event);
	arena_release(&event.arena);
}

json_t *event_to_json(const struct frame *event, const char *session)
{
	OWNED(json) json_t *body = message_to_json(event->message);
	json_t *json = xchecked(json_pack("{sIsIsoso}", "seq", (json_int_t)event->seq, "time", (json_int_t)event->time,
	                                  "session", json_of_text(session), "type", json_of_text(event->message.type)));

	json_object_update_missing(json, body);
	return json;
}
