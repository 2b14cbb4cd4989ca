/* What the brain tells a plug-in: JSON-RPC messages that greet it, answer it, or list or use its tools,
 * prompts and resources. A prompt counts as a tool of its name, and all resources as one tool. */
#include "common/json.h"
#include "common/tool_name.h"
#include "confined/scribe/reading.h"

/* Some servers match a member's name in any letter case, so no unknown one may come along. */
static bool has_only(json_t *object, struct strs known)
{
	for (void *member = json_object_iter(object); member; member = json_object_iter_next(object, member))
		if (!strs_has(known, json_object_iter_key(member)))
			return false;
	return json_is_object(object);
}

static bool read_call(json_t *params, bool (*is_valid)(struct bytes name), struct arena *arena, struct strs *tools,
                      struct err *err)
{
	const json_t *own = json_object_get(params, "name");

	if (!has_only(params, STRS("name", "arguments", "_meta")) ||
	    !is_valid((struct bytes){json_string_value(own), json_string_length(own)}))
		return err_set(err, ERR_INVALID, "a call to a plug-in has a tool's name, its arguments, and no more");
	strs_add(arena, tools, arena_text(arena, json_string_value(own)));
	return true;
}

static bool read_message(json_t *message, struct arena *arena, struct strs *tools, struct err *err)
{
	struct strs handshake = STRS("server/discover", "initialize", "notifications/initialized",
	                             "notifications/cancelled", "tools/list", "prompts/list");
	const json_t *given = json_object_get(message, "method");
	const char *method = json_string_value(given);
	json_t *params = json_object_get(message, "params");

	if (!has_only(message, STRS("jsonrpc", "id", "method", "params", "result", "error")) ||
	    bytes_of(method).n != json_string_length(given))
		return err_set(err, ERR_INVALID, "a plug-in takes JSON-RPC messages, one a line");
	if (!given || strs_has(handshake, method))
		return true;
	if (str_eq(method, "tools/call"))
		return read_call(params, tool_name_valid, arena, tools, err);
	if (str_eq(method, "prompts/get"))
		return read_call(params, prompt_name_valid, arena, tools, err);
	if (!strs_has(STRS("resources/list", "resources/templates/list", "resources/read"), method))
		return err_set(err, ERR_DENIED, "only a plug-in's tools, prompts and resources may be used");
	strs_add(arena, tools, RESOURCES_TOOL);
	return true;
}

/* Each message is written out afresh, so that a repeated member or a bare CR cannot make the server read
 * something else than what was checked. */
bool read_plugin_input(const struct read_text *request, struct arena *arena, struct text_read *reading, struct err *err)
{
	OWNED(buf) struct buf checked = {0};

	for (struct bytes rest = request->text; rest.n;) {
		const char *end = memchr(rest.at, '\n', rest.n);
		size_t length = end ? (size_t)(end - rest.at) + 1 : rest.n;
		OWNED(json) json_t *message = json_parse((struct bytes){rest.at, length}, err);

		if (!read_message(message, arena, &reading->values, err))
			return false;
		json_append(&checked, message);
		buf_puts(&checked, "\n");
		rest = (struct bytes){rest.at + length, rest.n - length};
	}
	reading->text = (struct bytes){arena_copy(arena, checked.at, checked.n), checked.n};
	return true;
}
