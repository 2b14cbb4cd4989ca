/* A server's output means the same however it is split, and whatever it lists is fit for a model. */
#include "brain/plugins/content.h"
#include "brain/plugins/mcp.h"
#include "brain/session/message.h"
#include "common/text.h"
#include "common/tool_name.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void use_result(struct mcp *mcp, const json_t *result)
{
	OWNED(buf) struct buf text = {0};
	OWNED(json) json_t *images = json_array();
	struct err err;
	json_t *tool;
	size_t i;

	mcp_agree(mcp, result, &err);
	content_of_call(result, &text, images);
	content_of_prompt(result, &text, images);
	content_of_resource(result, &text, images);
	content_of_listing(result, &text);
	if (!text_valid(buf_bytes(&text)) || json_array_size(images) > CONTENT_MAX_IMAGES)
		abort();
	json_array_foreach (json_object_get(result, "tools"), i, tool) {
		OWNED(json) json_t *definition = mcp_definition("server", tool, &err);
		struct bytes name = member_bytes(definition, "name");

		if (definition && (name.n > TOOL_NAME_MAX || strpbrk(name.at, " ./\n")))
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(mcp) struct mcp whole = {.id = 1, .stateless = size % 2}, split = {.id = 1};
	OWNED(json) json_t *first = NULL, *second = NULL;
	const char *input = (const char *)data;
	struct err err;

	if (!mcp_receive(&whole, (struct bytes){input, size}, &first, &err))
		return 0;
	for (size_t at = 0; at < size; at += 7)
		mcp_receive(&split, (struct bytes){input + at, size - at < 7 ? size - at : 7}, &second, &err);
	if (((first || second) && !json_equal(first, second)) ||
	    !str_eq(buf_text(&whole.outbox), buf_text(&split.outbox)))
		abort();

	const json_t *result = mcp_result(first, &err);

	if (result)
		use_result(&whole, result);
	return 0;
}
