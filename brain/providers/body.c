/* The list of messages is written as the last member, so that it can be reopened. */
#include "brain/providers/body.h"

static const char CLOSING[] = "]}";

/* Providers merge neighbours of one role, and pair results with calls. Neither crosses the start of a reply. */
void request_body_check(struct request_body *body, json_t *messages)
{
	if (!wire_is(json_array_get(messages, body->covered), "role", "assistant") ||
	    wire_is(json_array_get(messages, body->covered - 1), "role", "assistant"))
		request_body_release(body);
}

void request_body_extend(struct request_body *body, const struct provider *provider, struct prompt prompt)
{
	struct buf *text = &body->text;

	if (text->n > 0) {
		prompt.system = NULL;
		prompt.tools = NULL;
	}

	OWNED(json) json_t *whole = provider->write(&prompt);
	OWNED(json) json_t *list = json_incref(json_object_get(whole, provider->list));

	if (text->n == 0) {
		json_object_del(whole, provider->list);
		json_object_set_new(whole, provider->list, json_array());
		json_append(text, whole);
	}
	buf_truncate(text, text->n - strlen(CLOSING));
	EACH_ITEM (item, list) {
		buf_puts(text, text->at[text->n - 1] == '[' ? "" : ",");
		json_append(text, item);
	}
	buf_puts(text, CLOSING);
	body->has_images |= prompt.dialogue.has_images;
	body->has_reasoning |= prompt.dialogue.has_reasoning;
}

void request_body_release(struct request_body *body)
{
	buf_release(&body->text);
	*body = (struct request_body){0};
}
