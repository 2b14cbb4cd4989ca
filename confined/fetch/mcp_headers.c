/* The HTTP headers that MCP's 2026-07-28 revision repeats from a message. */
#include "confined/fetch/mcp_headers.h"

#include <ctype.h>
#include <curl/curl.h>

#include "rules/servers.h"

#define ENCODED_START "=?base64?"
#define SCHEMAS_MAX 10000
#define DEPTH_MAX 32

static const struct {
	const char *method, *member;
} subjects[] = {{"tools/call", "name"}, {"prompts/get", "name"}, {"resources/read", "uri"}};

const char *mcp_revision(const json_t *message)
{
	return json_text_at(json_object_get(json_object_get(message, "params"), "_meta"),
	                    "io.modelcontextprotocol/protocolVersion");
}

/* Null is what an optional argument has beside its type, and is sent as no header. */
static bool has_header_type(const json_t *schema)
{
	struct strs plain = STRS("string", "integer", "boolean");
	const json_t *type = json_object_get(schema, "type");

	EACH_ITEM (each, type)
		if (!strs_has(plain, json_string_value(each)) && !str_eq(json_string_value(each), "null"))
			return false;
	return json_array_size(type) || strs_has(plain, json_string_value(type));
}

static bool take_name(const char *name, json_t *names)
{
	OWNED(mem) char *lower = xstrdup(name ?: "");

	for (char *at = lower; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return *lower && !lower[strspn(lower, HTTP_TOKEN_CHARACTERS)] && !json_object_get(names, lower) &&
	       json_object_set_new(names, lower, json_true()) == 0;
}

/* `direct` if only `properties` lead to it. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by DEPTH_MAX */
static bool is_sendable(const json_t *schema, bool direct, int depth, json_t *names)
{
	if (depth > DEPTH_MAX)
		return true;
	if (json_object_get(schema, "x-mcp-header") &&
	    !(direct && depth && has_header_type(schema) && take_name(json_text_at(schema, "x-mcp-header"), names)))
		return false;
	EACH_ITEM (item, schema)
		if (!is_sendable(item, false, depth + 1, names))
			return false;
	EACH_MEMBER (name, property, json_object_get(schema, "properties"))
		if (!is_sendable(property, direct, depth + 1, names))
			return false;
	EACH_MEMBER (keyword, value, schema)
		if (!strs_has(STRS("properties", "default", "const", "enum", "examples"), keyword) &&
		    !is_sendable(value, false, depth + 1, names))
			return false;
	return true;
}

bool mcp_drop_unsendable(json_t *result)
{
	OWNED(json) json_t *kept = json_array();
	const json_t *tools = json_object_get(result, "tools");

	EACH_ITEM (tool, tools) {
		OWNED(json) json_t *names = json_object();

		if (is_sendable(json_object_get(tool, "inputSchema"), true, 0, names))
			json_array_append(kept, tool);
	}
	return json_array_size(kept) < json_array_size(tools) && json_object_set(result, "tools", kept) == 0;
}

void mcp_learn_tools(json_t *schemas, const json_t *result)
{
	EACH_ITEM (tool, json_object_get(result, "tools"))
		if (json_object_size(schemas) < SCHEMAS_MAX)
			json_object_set(schemas, json_text_at(tool, "name"), json_object_get(tool, "inputSchema"));
}

static bool is_plain(struct bytes value)
{
	for (size_t i = 0; i < value.n; i++)
		if (value.at[i] < ' ' || value.at[i] > '~')
			return false;
	return value.n > 0 && value.at[0] != ' ' && value.at[value.n - 1] != ' ' &&
	       !(value.n >= strlen(ENCODED_START) && memcmp(value.at, ENCODED_START, strlen(ENCODED_START)) == 0);
}

void mcp_header(const char *name, struct bytes value, struct arena *arena, struct strs *headers)
{
	strs_add(arena, headers,
	         is_plain(value) ? arena_format(arena, "%s: %.*s", name, (int)value.n, value.at)
	                         : arena_format(arena, "%s: " ENCODED_START "%s?=", name, arena_base64(arena, value)));
}

static void mirror_value(const char *name, const json_t *value, struct arena *arena, struct strs *headers)
{
	OWNED(buf) struct buf text = {0};

	if (json_is_string(value))
		buf_add(&text, json_string_value(value), json_string_length(value));
	else if (json_is_number(value) || json_is_boolean(value))
		json_append(&text, value);
	else
		return;
	mcp_header(name, buf_bytes(&text), arena, headers);
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by DEPTH_MAX */
static void mirror_arguments(const json_t *schema, const json_t *value, int depth, struct arena *arena,
                             struct strs *headers)
{
	const char *name = json_text_at(schema, "x-mcp-header");

	if (!value || depth > DEPTH_MAX)
		return;
	if (!str_empty(name) && !name[strspn(name, HTTP_TOKEN_CHARACTERS)])
		mirror_value(arena_format(arena, "Mcp-Param-%s", name), value, arena, headers);
	EACH_MEMBER (key, property, json_object_get(schema, "properties"))
		mirror_arguments(property, json_object_get(value, key), depth + 1, arena, headers);
}

void mcp_mirror(const json_t *message, const json_t *schemas, struct arena *arena, struct strs *headers)
{
	const json_t *params = json_object_get(message, "params");
	const char *method = json_text_at(message, "method");

	mcp_header("MCP-Protocol-Version", bytes_of(mcp_revision(message)), arena, headers);
	mirror_value("Mcp-Method", json_object_get(message, "method"), arena, headers);
	for (size_t i = 0; i < countof(subjects); i++)
		if (str_eq(method, subjects[i].method))
			mirror_value("Mcp-Name", json_object_get(params, subjects[i].member), arena, headers);
	if (str_eq(method, "tools/call"))
		mirror_arguments(json_object_get(schemas, json_text_at(params, "name")),
		                 json_object_get(params, "arguments"), 0, arena, headers);
}

bool mcp_parse_headers(const char *lines, struct arena *arena, struct strs *headers, struct err *err)
{
	for (int number = 1; lines && *(lines += strspn(lines, "\r\n \t")); number++) {
		size_t n = strcspn(lines, "\r\n"), name = strspn(lines, HTTP_TOKEN_CHARACTERS);

		if (name == 0 || lines[name] != ':')
			return err_set(err, ERR_INVALID, "header %d of the plug-in is not \"Name: value\"", number);
		strs_add(arena, headers, arena_copy(arena, lines, n));
		lines += n;
	}
	return true;
}

bool mcp_has_authorization(struct strs headers)
{
	FOR_EACH (line, headers)
		if (curl_strnequal(*line, "Authorization:", strlen("Authorization:")))
			return true;
	return false;
}
