#include "cli/adapters/mcp_shapes.h"

#include "cli/core/address.h"

#define STATELESS_VERSION "2026-07-28"
#define KEY(name) "io.modelcontextprotocol/" name
#define UNSUPPORTED_VERSION (-32022)
#define ROOTS_MAX 16

extern const char cli_adapters_data_mcp_instructions_txt[];

enum { LOOKS = 1, DESTROYS = 2, REPEATABLE = 4, OPEN_WORLD = 8 };

/* A client may run a tool that only looks without asking its user. One that is not here, such as a plug-in's, gets no
 * hints, for which MCP assumes the worst. Undo does not count: that client cannot ask for it. */
static const struct hints {
	const char *name, *title;
	unsigned is;
} hints[] = {
        {"shell", "Run a command line", DESTROYS | OPEN_WORLD},
        {"exec", "Run a program", DESTROYS | OPEN_WORLD},
        {"job", "Follow, feed or stop a job", DESTROYS | OPEN_WORLD},
        {"repl", "Run code in an interpreter", DESTROYS | OPEN_WORLD},
        {"read", "Read a file", LOOKS | REPEATABLE},
        {"grep", "Search in files", LOOKS | REPEATABLE},
        {"list", "List files", LOOKS | REPEATABLE},
        {"write", "Write a file", DESTROYS | REPEATABLE},
        {"edit", "Edit a file", DESTROYS},
        {"fetch", "Fetch a web page", LOOKS | REPEATABLE | OPEN_WORLD},
        {"search", "Search the web", LOOKS | REPEATABLE | OPEN_WORLD},
        {"remember", "Save a note", 0},
        {"more_output", "Read on in a plug-in's long result", LOOKS | REPEATABLE},
};

static const struct hints *hints_of(const char *name)
{
	for (size_t i = 0; i < countof(hints); i++)
		if (str_eq(hints[i].name, name))
			return &hints[i];
	return NULL;
}

static json_t *meta(const json_t *params, const char *key)
{
	return json_object_get(json_object_get(params, "_meta"), key);
}

const json_t *mcp_capabilities(const json_t *params)
{
	return meta(params, KEY("clientCapabilities"));
}

bool mcp_is_stateless(const json_t *params)
{
	return meta(params, KEY("protocolVersion")) || mcp_capabilities(params);
}

bool mcp_admit(const struct rpc *rpc, json_t *id, const json_t *params, enum mcp_era era)
{
	const char *version = json_string_value(meta(params, KEY("protocolVersion")));

	if (!mcp_is_stateless(params) && (era & ERA_HANDSHAKE))
		return true;
	if (version && !str_eq(version, STATELESS_VERSION))
		rpc_fail(rpc, id, UNSUPPORTED_VERSION, "unsupported protocol version",
		         json_pack("{s[s] ss}", "supported", STATELESS_VERSION, "requested", version));
	else if (!version || !json_is_object(mcp_capabilities(params)))
		rpc_fail(rpc, id, RPC_INVALID_PARAMS,
		         "_meta must have " KEY("protocolVersion") " and " KEY("clientCapabilities"), NULL);
	else if (!(era & ERA_STATELESS))
		rpc_fail(rpc, id, RPC_NO_SUCH_METHOD, "revision " STATELESS_VERSION " has no such method", NULL);
	else
		return true;
	return false;
}

static json_t *server_info(void)
{
	return json_pack("{ss ss}", "name", "waldo", "version", WALDO_RELEASE);
}

void mcp_reply(const struct rpc *rpc, json_t *id, const json_t *params, json_t *result)
{
	OWNED(json)
	json_t *envelope = json_pack("{ss s{so}}", "resultType", "complete", "_meta", KEY("serverInfo"), server_info());

	if (mcp_is_stateless(params))
		json_object_update_missing(result, envelope);
	rpc_reply(rpc, id, result);
}

static json_t *uncached(json_t *result)
{
	json_object_update_new(result, json_pack("{si ss}", "ttlMs", 0, "cacheScope", "private"));
	return result;
}

json_t *mcp_initialized(const json_t *params)
{
	struct strs versions = STRS("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05");
	const char *asked = json_text_at(params, "protocolVersion");

	return json_pack("{ss s{s{}} so ss}", "protocolVersion", strs_has(versions, asked) ? asked : versions.at[0],
	                 "capabilities", "tools", "serverInfo", server_info(), "instructions",
	                 cli_adapters_data_mcp_instructions_txt);
}

json_t *mcp_discovered(void)
{
	return uncached(json_pack("{s[s] s{s{}} ss}", "supportedVersions", STATELESS_VERSION, "capabilities", "tools",
	                          "instructions", cli_adapters_data_mcp_instructions_txt));
}

/* Revision 2025-03-26 has the title among the annotations, and later ones beside them. */
static json_t *annotated(const struct hints *tool)
{
	return json_pack("{ss s{ss sb sb sb sb}}", "title", tool->title, "annotations", "title", tool->title,
	                 "readOnlyHint", tool->is & LOOKS, "destructiveHint", tool->is & DESTROYS, "idempotentHint",
	                 tool->is & REPEATABLE, "openWorldHint", tool->is & OPEN_WORLD);
}

static json_t *listed(const json_t *definition)
{
	json_t *tool = json_pack("{sO sO* sO}", "name", json_object_get(definition, "name"), "description",
	                         json_object_get(definition, "description"), "inputSchema",
	                         json_object_get(definition, "parameters"));
	const struct hints *own = hints_of(json_text_at(tool, "name"));

	if (own)
		json_object_update_new(tool, annotated(own));
	return tool;
}

/* `plan` shows a model's steps in waldo's own terminal, and is no use to another agent. */
json_t *mcp_listing(const json_t *params, const char *definitions)
{
	OWNED(json) json_t *all = json_parse(bytes_of(definitions), IGNORED);
	json_t *tools = json_array(), *listing = json_pack("{so}", "tools", tools);

	EACH_ITEM (definition, all)
		if (!str_eq(json_text_at(definition, "name"), "plan"))
			json_array_append_new(tools, listed(definition));
	return mcp_is_stateless(params) ? uncached(listing) : listing;
}

json_t *mcp_result(const char *text, json_t *images, bool failed)
{
	json_t *content = json_pack("[{ss so}]", "type", "text", "text", json_of_text(text));

	json_array_extend(content, images);
	return json_pack("{so sb}", "content", content, "isError", failed);
}

json_t *mcp_image(const struct tool_image *image)
{
	return json_pack("{ss so so}", "type", "image", "mimeType", json_of_text(image->media_type), "data",
	                 json_of_text(image->data));
}

bool mcp_may_be_tool(const char *name)
{
	return hints_of(name) || str_starts(name, "mcp__");
}

json_t *mcp_roots_wanted(void)
{
	return json_pack("{ss s{s{ss}}}", "resultType", "input_required", "inputRequests", "roots", "method",
	                 "roots/list");
}

json_t *mcp_roots_given(const json_t *params)
{
	return json_object_get(json_object_get(params, "inputResponses"), "roots");
}

struct strs mcp_root_paths(const json_t *roots, struct arena *arena)
{
	struct strs paths = {0};

	EACH_ITEM (root, json_object_get(roots, "roots")) {
		const char *path = address_path(json_text_at(root, "uri") ?: "", arena);

		if (path && paths.n < ROOTS_MAX)
			strs_add(arena, &paths, path);
	}
	return paths;
}
