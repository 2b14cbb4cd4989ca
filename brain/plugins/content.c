#include "brain/plugins/content.h"

#include <sodium.h>

#include "brain/session/message.h"
#include "common/arena.h"
#include "common/image.h"
#include "common/text.h"

#define LISTED_MAX_BYTES 200 /* of a resource's description */

/* Empty if it is not base64. */
static struct bytes decoded(struct bytes base64, struct arena *arena)
{
	char *data = arena_alloc(arena, base64.n + 1);
	size_t n;

	if (sodium_base642bin((unsigned char *)data, base64.n, base64.at, base64.n, "\r\n =", &n, NULL,
	                      sodium_base64_VARIANT_ORIGINAL_NO_PADDING) != 0)
		n = 0;
	return (struct bytes){data, n};
}

/* An image that a provider refuses would fail every later request of the conversation, so its bytes say what it is. */
static void add_data(const json_t *block, struct buf *text, json_t *images)
{
	OWNED(arena) struct arena arena = {0};
	bool is_blob = json_object_get(block, "blob");
	struct bytes data = decoded(member_bytes(block, is_blob ? "blob" : "data"), &arena);
	const char *type = image_type(data);

	if (type && data.n <= IMAGE_MAX_BYTES && json_array_size(images) < CONTENT_MAX_IMAGES) {
		json_array_append_new(images, json_pack("{ss ss}", "type", type, "data", arena_base64(&arena, data)));
		buf_puts(text, "[image]");
	} else if (is_blob && data.n && text_valid(data) && !memchr(data.at, '\0', data.n)) {
		buf_add(text, data.at, data.n);
	} else {
		buf_printf(text, "[%s content of type %s cannot be shown]", json_text_at(block, "type") ?: "binary",
		           json_text_at(block, "mimeType") ?: "unknown");
	}
}

static void add_block(const json_t *block, struct buf *text, json_t *images)
{
	const json_t *resource = json_object_get(block, "resource"), *inner = resource ?: block;
	const char *about = json_text_at(block, "description");

	if (json_text_at(resource, "uri"))
		buf_printf(text, "[resource: %s]\n", json_text_at(resource, "uri"));
	if (json_text_at(inner, "text"))
		text_repair(text, member_bytes(inner, "text"));
	else if (str_eq(json_text_at(block, "type"), "resource_link"))
		buf_printf(text, "[link: %s %s%s%s]", member_bytes(block, "name").at, member_bytes(block, "uri").at,
		           about ? ", " : "", about ?: "");
	else
		add_data(inner, text, images);
}

static void separate(struct buf *text)
{
	if (text->n)
		buf_puts(text, "\n");
}

static bool says(const json_t *block, const json_t *value)
{
	OWNED(json) json_t *parsed = json_loads(member_bytes(block, "text").at, JSON_DECODE_ANY, NULL);

	return json_equal(parsed, value) || json_equal(json_object_get(block, "text"), value);
}

/* SDKs wrap a value that is no object, and write a list as one block for each item. */
static bool is_repeated(const json_t *structured, const json_t *content)
{
	const json_t *wrapped = json_object_size(structured) == 1 ? json_object_get(structured, "result")
	                                                                    ?: json_object_get(structured, "content")
	                                                          : NULL;
	size_t items = 0;

	EACH_ITEM (block, content) {
		if (says(block, structured) || (wrapped && says(block, wrapped)))
			return true;
		items += says(block, json_array_get(wrapped, block_index));
	}
	return json_array_size(wrapped) && (items == json_array_size(wrapped) || json_equal(wrapped, content));
}

bool content_of_call(const json_t *result, struct buf *text, json_t *images)
{
	const json_t *content = json_object_get(result, "content"),
	             *structured = json_object_get(result, "structuredContent");

	EACH_ITEM (block, content) {
		separate(text);
		add_block(block, text, images);
	}
	if (structured && !json_is_null(structured) && !is_repeated(structured, content)) {
		separate(text);
		json_append(text, structured);
	}
	return json_is_true(json_object_get(result, "isError"));
}

/* It becomes one message of the user's, so an exchange in it is marked as such. */
void content_of_prompt(const json_t *result, struct buf *text, json_t *images)
{
	bool was_assistant = false;

	EACH_ITEM (message, json_object_get(result, "messages")) {
		const json_t *content = json_object_get(message, "content");
		bool is_assistant = message_is(message, "assistant");

		separate(text);
		if (is_assistant != was_assistant)
			buf_puts(text, is_assistant ? "[The assistant says:]\n" : "[The user says:]\n");
		was_assistant = is_assistant;
		add_block(content, text, images);
	}
}

void content_of_resource(const json_t *result, struct buf *text, json_t *images)
{
	const json_t *contents = json_object_get(result, "contents");

	EACH_ITEM (part, contents) {
		separate(text);
		if (json_array_size(contents) > 1)
			buf_printf(text, "[resource: %s]\n", member_bytes(part, "uri").at);
		add_block(part, text, images);
	}
}

void content_of_listing(const json_t *result, struct buf *text)
{
	const json_t *templates = json_object_get(result, "resourceTemplates");

	EACH_ITEM (entry, templates ?: json_object_get(result, "resources")) {
		struct strs details = STRS("name", "mimeType", "description");

		buf_puts(text, templates ? "template " : "");
		text_visible_line(text, member_bytes(entry, templates ? "uriTemplate" : "uri"));
		FOR_EACH (key, details) {
			struct bytes detail = member_bytes(entry, *key);

			buf_puts(text, detail.n ? " | " : "");
			text_visible_line(text, (struct bytes){detail.at, text_cut(detail, LISTED_MAX_BYTES)});
		}
		buf_puts(text, "\n");
	}
}
