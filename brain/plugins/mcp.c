/* The client's side of the Model Context Protocol. */
#include "brain/plugins/mcp.h"

#include <inttypes.h>

#include "brain/schema/schema.h"
#include "brain/session/message.h"
#include "common/text.h"
#include "common/tool_name.h"

#define STATELESS_REVISION "2026-07-28"
#define HANDSHAKE_REVISIONS STRS("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
#define METHOD_NOT_FOUND (-32601)
#define UNSUPPORTED_REVISION (-32022)
#define UNAUTHORIZED 401 /* from waldo-fetch */

extern const char brain_plugins_data_resources_json[];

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

void mcp_discover(struct mcp *mcp)
{
	mcp->stateless = true;
	mcp_request(mcp, "server/discover", NULL);
}

void mcp_cancel(struct mcp *mcp)
{
	mcp_notify(mcp, "notifications/cancelled", json_pack("{sI}", "requestId", (json_int_t)mcp->id));
}

static bool has_stateless(const json_t *revisions)
{
	EACH_ITEM (revision, revisions)
		if (str_eq(json_string_value(revision), STATELESS_REVISION))
			return true;
	return false;
}

bool mcp_agree(struct mcp *mcp, const json_t *result, struct err *err)
{
	const char *chosen = json_text_at(result, "protocolVersion");
	const json_t *capabilities = json_object_get(result, "capabilities");
	struct bytes instructions = member_bytes(result, "instructions");

	mcp->has_prompts = json_is_object(json_object_get(capabilities, "prompts"));
	mcp->has_resources = json_is_object(json_object_get(capabilities, "resources"));
	free(mcp->instructions);
	mcp->instructions = xformat("%.*s%s", (int)text_cut(instructions, MCP_MAX_INSTRUCTIONS), instructions.at,
	                            instructions.n > MCP_MAX_INSTRUCTIONS ? " [...]" : "");
	if (!mcp->stateless && chosen && strs_has(HANDSHAKE_REVISIONS, chosen)) {
		mcp_notify(mcp, "notifications/initialized", NULL);
		return true;
	}
	return (mcp->stateless && has_stateless(json_object_get(result, "supportedVersions"))) ||
	       err_set(err, ERR_INVALID, "it speaks no revision of MCP that waldo knows");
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
	OWNED(json) json_t *message = json_parse_sent(line);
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

static json_int_t error_code(const json_t *response)
{
	return json_integer_value(json_object_get(json_object_get(response, "error"), "code"));
}

bool mcp_offers_stateless(const json_t *response)
{
	const json_t *data = json_object_get(json_object_get(response, "error"), "data");

	return error_code(response) == UNSUPPORTED_REVISION && has_stateless(json_object_get(data, "supported"));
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
		err_set(err, error_code(response) == UNAUTHORIZED ? ERR_DENIED : ERR_FAILED, "%.*s",
		        (int)text_cut(message, sizeof(err->text) - 128), message.at);
	else
		err_set(err, ERR_INVALID, "its answer has neither a result nor an error");
	return NULL;
}

/* Servers leave the type out beside anyOf, and write an empty member as null or, in PHP, as a list. */
static json_t *tidied(const json_t *given)
{
	json_t *schema = json_is_object(given) ? json_pack("{ss s{}}", "type", "object", "properties") : NULL;

	EACH_MEMBER (key, value, given)
		if (!str_eq(key, "$schema") && !json_is_null(value) &&
		    !(json_is_array(value) && !json_array_size(value)))
			json_object_set(schema, key, value);
	return schema;
}

json_t *mcp_definition(const char *server, const json_t *tool, struct err *err)
{
	struct bytes name = member_bytes(tool, "name"), description = member_bytes(tool, "description");
	OWNED(json) json_t *schema = tidied(json_object_get(tool, "inputSchema"));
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
	description.n = text_cut(description, MCP_MAX_DESCRIPTION);
	tool_name_for_model(&for_model, server, name.at);
	return json_pack("{ss so sO}", "name", for_model.at, "description", json_of_bytes(description), "parameters",
	                 schema);
}

json_t *mcp_resources_tool(void)
{
	json_t *tool = xchecked(json_parse(bytes_of(brain_plugins_data_resources_json), IGNORED));

	json_object_set_new(tool, "name", json_string(RESOURCES_TOOL));
	return tool;
}

void mcp_release(struct mcp *mcp)
{
	buf_release(&mcp->outbox);
	buf_release(&mcp->partial);
	free(mcp->instructions);
	mcp->instructions = NULL;
}
