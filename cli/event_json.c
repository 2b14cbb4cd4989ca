#include "cli/event_json.h"

json_t *event_to_json(const struct frame *event, const char *session)
{
	OWNED(json) json_t *body = message_to_json(event->message);
	json_t *json = xchecked(json_pack("{sIsIsoso}", "seq", (json_int_t)event->seq, "time", (json_int_t)event->time,
	                                  "session", json_of_text(session), "type", json_of_text(event->message.type)));

	json_object_update_missing(json, body);
	return json;
}
