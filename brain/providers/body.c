#include "brain/providers/body.h"

void request_body_extend(struct request_body *body, const struct provider *provider, struct prompt prompt)
{
	static const char closing[] = "]}";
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
	buf_truncate(text, text->n - strlen(closing));
	EACH_ITEM (item, list) {
		buf_puts(text, text->at[text->n - 1] == '[' ? "" : ",");
		json_append(text, item);
	}
	buf_puts(text, closing);
}

void request_body_release(struct request_body *body)
{
	buf_release(&body->text);
	*body = (struct request_body){0};
}
