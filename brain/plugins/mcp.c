/* The client's side of the Model Context Protocol. */
#include "brain/plugins/mcp.h"

#include <inttypes.h>

#include "brain/schema/schema.h"
#include "brain/session/message.h"
#include "common/image.h"
#include "common/text.h"
#include "common/tool_name.h"

#define STATELESS_REVISION "2026-07-28"
#define HANDSHAKE_REVISIONS STRS("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
#define METHOD_NOT_FOUND (-32601)
#define MAX_IMAGE_BYTES (5 * MIB)
#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

static void queue(struct mcp *mcp, json_t *taken)
{
	OWNED(json) json_t *message = taken;

	json_object_set_new(message, "jsonrpc", json_string("2.0"));
	json_append(&mcp->outbox, message);
	buf_puts(&mcp->outbox, "\n");
}

static json_t *client_info(void)
{
	return json_pack("{ss ss}", "name", "waldo", "version", WALDO_RELEASE);
}

void mcp_request(struct mcp *mcp, const char *method, json_t *params)
{
	params = params ?: json_object();
	if (mcp->stateless)
		json_object_set_new(params, "_meta",
		                    json_pack("{ss s{} so}", "io.modelcontextprotocol/protocolVersion",
		                              STATELESS_REVISION, "io.modelcontextprotocol/clientCapabilities",
		                              "io.modelcontextprotocol/clientInfo", client_info()));
	mcp->bytes = mcp->lines = 0;
	queue(mcp, json_pack("{sI ss so}", "id", (json_int_t)++mcp->id, "method", method, "params", params));
}

static void mcp_notify(struct mcp *mcp, const char *method, json_t *params)
{
	queue(mcp, json_pack("{ss so*}", "method", method, "params", params));
}

void mcp_initialize(struct mcp *mcp)
{
	mcp->stateless = false;
	mcp_request(mcp, "initialize",
	            json_pack("{ss s{} so}", "protocolVersion", HANDSHAKE_REVISIONS.at[0], "capabilities", "clientInfo",
	                      client_info()));
}

void mcp_cancel(struct mcp *mcp)
{
	mcp_notify(mcp, "notifications/cancelled", json_pack("{sI}", "requestId", (json_int_t)mcp->id));
}

bool mcp_agree(struct mcp *mcp, const json_t *result, struct err *err)
{
	const char *chosen = json_text_at(result, "protocolVersion");

	mcp->has_prompts = json_is_object(json_object_get(json_object_get(result, "capabilities"), "prompts"));
	if (!mcp->stateless && chosen && strs_has(HANDSHAKE_REVISIONS, chosen)) {
		mcp_notify(mcp, "notifications/initialized", NULL);
		return true;
	}
	EACH_ITEM (version, json_object_get(result, "supportedVersions"))
		if (mcp->stateless && str_eq(json_string_value(version), STATELESS_REVISION))
			return true;
	return err_set(err, ERR_INVALID, "it speaks no revision of MCP that waldo knows");
}

static void answer_server(struct mcp *mcp, json_t *id, const char *method)
{
	if (str_eq(method, "ping"))
		queue(mcp, json_pack("{sO s{}}", "id", id, "result"));
	else
		queue(mcp, json_pack("{sO s{si ss}}", "id", id, "error", "code", METHOD_NOT_FOUND, "message",
		                     "Method not found"));
}

static void take_line(struct mcp *mcp, struct bytes line, json_t **response)
{
	OWNED(json) json_t *message = json_parse(line, IGNORED);
	json_t *id = json_object_get(message, "id");
	const char *method = json_text_at(message, "method");

	if (method && (json_is_integer(id) || json_is_string(id)))
		answer_server(mcp, id, method);
	else if (method)
		mcp->tools_changed |= strs_has(
		        STRS("notifications/tools/list_changed", "notifications/prompts/list_changed"), method);
	else if (json_is_integer(id) && json_integer_value(id) == mcp->id && !*response)
		*response = json_incref(message);
}

bool mcp_receive(struct mcp *mcp, struct bytes output, json_t **response, struct err *err)
{
	mcp->bytes += (int64_t)output.n;
	while (output.n && mcp->lines <= MCP_MAX_LINES) {
		const char *end = memchr(output.at, '\n', output.n);
		size_t n = end ? (size_t)(end + 1 - output.at) : output.n;

		if (mcp->partial.n + n > MCP_MAX_LINE)
			return err_set(err, ERR_LIMIT, "it flooded waldo with a message of over %" PRId64 " MiB",
			               MCP_MAX_LINE / MIB);
		buf_add(&mcp->partial, output.at, n);
		output = (struct bytes){output.at + n, output.n - n};
		if (end) {
			take_line(mcp, buf_bytes(&mcp->partial), response);
			buf_release(&mcp->partial);
			mcp->lines++;
		}
	}
	return *response || (mcp->lines <= MCP_MAX_LINES && mcp->bytes <= MCP_MAX_BYTES) ||
	       err_set(err, ERR_LIMIT, "it flooded waldo with output, and did not answer");
}

const json_t *mcp_result(const json_t *response, struct err *err)
{
	const json_t *result = json_object_get(response, "result");
	struct bytes message = member_bytes(json_object_get(response, "error"), "message");

	if (str_eq(json_text_at(result, "resultType"), "input_required"))
		err_set(err, ERR_FAILED, "it asks for input that waldo does not offer");
	else if (json_is_object(result))
		return result;
	else if (message.n)
		err_set(err, ERR_FAILED, "%.*s", (int)text_cut(message, sizeof(err->text) - 128), message.at);
	else
		err_set(err, ERR_INVALID, "its answer has neither a result nor an error");
	return NULL;
}

static bool made_of(struct bytes text, const char *allowed)
{
	return text.n && strspn(text.at, allowed) == text.n;
}

json_t *mcp_definition(const char *server, const json_t *tool, struct err *err)
{
	struct bytes name = member_bytes(tool, "name"), description = member_bytes(tool, "description");
	OWNED(json) json_t *schema = json_copy(json_object_get(tool, "inputSchema"));
	OWNED(buf) struct buf for_model = {0};

	if (!tool_name_valid(name)) {
		err_set(err, ERR_INVALID, "a tool's name is not 1 to %d letters, digits and _-./", TOOL_NAME_MAX_OWN);
		return NULL;
	}
	if (!schema_usable(schema, err) ||
	    (json_dumpb(schema, NULL, 0, JSON_COMPACT) > MCP_MAX_SCHEMA &&
	     !err_set(err, ERR_LIMIT, "its schema is over %" PRId64 " KiB", MCP_MAX_SCHEMA / KIB))) {
		err_context(err, "%s", name.at);
		return NULL;
	}
	json_object_del(schema, "$schema");
	if (!json_object_get(schema, "properties")) /* some providers insist */
		json_object_set_new(schema, "properties", json_object());
	description.n = text_cut(description, MCP_MAX_DESCRIPTION);
	tool_name_for_model(&for_model, server, name.at);
	return json_pack("{ss so sO}", "name", for_model.at, "description", json_of_bytes(description), "parameters",
	                 schema);
}

/* An image that a provider refuses would fail every later request of the conversation. */
static bool add_image(json_t *images, const json_t *block)
{
	const char *type = member_bytes(block, "mimeType").at;
	struct bytes data = member_bytes(block, "data");

	if (!images || !strs_has(IMAGE_TYPES, type) || data.n > MAX_IMAGE_BYTES || data.n % 4 ||
	    !made_of(data, ALPHANUMERIC "+/=") || json_array_size(images) >= MCP_MAX_IMAGES)
		return false;
	json_array_append_new(images, json_pack("{ss ss}", "type", type, "data", data.at));
	return true;
}

static void add_block(const json_t *block, struct buf *text, json_t *images)
{
	const char *type = member_bytes(block, "type").at;
	const json_t *inner = json_object_get(block, "resource") ?: block;

	if (text->n)
		buf_puts(text, "\n");
	if (json_text_at(inner, "text"))
		text_repair(text, member_bytes(inner, "text"));
	else if (str_eq(type, "image") && add_image(images, block))
		buf_puts(text, "[image]");
	else if (str_eq(type, "resource_link"))
		buf_printf(text, "[link: %s %s]", member_bytes(block, "name").at, member_bytes(block, "uri").at);
	else
		buf_printf(text, "[%s content of type %s cannot be shown]", type,
		           json_text_at(inner, "mimeType") ?: "unknown");
}

bool mcp_content(const json_t *result, struct buf *text, json_t *images)
{
	const json_t *content = json_object_get(result, "content"),
	             *structured = json_object_get(result, "structuredContent");

	for (size_t i = 0; i < json_array_size(content); i++)
		add_block(json_array_get(content, i), text, images);
	if (structured && !json_array_size(content))
		json_append(text, structured);
	return json_is_true(json_object_get(result, "isError"));
}

void mcp_prompt_text(const json_t *result, struct buf *text)
{
	EACH_ITEM (message, json_object_get(result, "messages"))
		add_block(json_object_get(message, "content"), text, NULL);
}

void mcp_release(struct mcp *mcp)
{
	buf_release(&mcp->outbox);
	buf_release(&mcp->partial);
}
