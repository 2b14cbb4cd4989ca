#include "brain/misfire.h"

#include <ctype.h>
#include <strings.h>

#include "brain/providers/wire.h"

#define SPACE " \t\r\n"
#define FENCE "```"

/* How the families of models begin a call. */
static const char *const openers[] = {
        "<tool_call",        "<toolcall>",
        "<tool_use>",        "<tools>",
        "<function=",        "<function_call",
        "<invoke ",          "[tool_calls]",
        "[tool_request]",    "<|tool_call",
        "<|python_tag|>",    "<|channel|>",
        "<|start|>",         "<\uFF5Ctool\u2581call",
        "<\uFF5Cdsml\uFF5C", "<minimax:tool_call>",
        "<seed:tool_call>",  "functools[",
        "```tool_code",      "```tool_call",
};

static bool opens_call(const char *text)
{
	for (size_t i = 0; i < countof(openers); i++)
		if (strncasecmp(text, openers[i], strlen(openers[i])) == 0)
			return true;
	return false;
}

static struct bytes trimmed(struct bytes text)
{
	while (text.n > 0 && isspace((unsigned char)*text.at))
		text = (struct bytes){text.at + 1, text.n - 1};
	while (text.n > 0 && isspace((unsigned char)text.at[text.n - 1]))
		text.n--;
	return text;
}

static bool ends_with(struct bytes text, const char *end)
{
	return text.n >= strlen(end) && memcmp(text.at + text.n - strlen(end), end, strlen(end)) == 0;
}

/* What is inside, if the text is one fenced block. */
static struct bytes unfenced(struct bytes text)
{
	const char *inside = str_starts(text.at, FENCE) ? memchr(text.at, '\n', text.n) : NULL;
	const char *end = inside ? strstr(inside, "\n" FENCE) : NULL;

	if (!end || end + strlen("\n" FENCE) != text.at + text.n)
		return text;
	return trimmed((struct bytes){inside, (size_t)(end - inside)});
}

static bool is_tool(struct bytes name, const json_t *tools)
{
	EACH_ITEM (tool, tools)
		if (wire_bytes(tool, "name").n == name.n && memcmp(wire_text(tool, "name"), name.at, name.n) == 0)
			return true;
	return false;
}

/* A tool's name and its arguments; or the usual pair of members, whatever the name. */
static bool is_json_call(struct bytes text, const json_t *tools)
{
	OWNED(json) json_t *json = json_loadb(text.at, text.n, JSON_DISABLE_EOF_CHECK, NULL);
	const json_t *call = wire_at(json, "0") ?: wire_at(json, "tool_calls.0") ?: json;
	struct strs names = STRS("name", "tool", "tool_name", "function", "action");

	if (json_is_object(wire_at(call, "function")))
		call = wire_at(call, "function");
	if (!ends_with(text, "}") && !ends_with(text, "]"))
		return false;
	FOR_EACH (member, names)
		if (is_tool(wire_bytes(call, *member), tools) && json_object_size(call) > 1 &&
		    !wire_at(call, "description"))
			return true;
	return *wire_text(call, "name") && wire_at(call, "arguments") && json_object_size(call) <= 3;
}

/* shell(command="ls"), on one line, perhaps in a list. */
static bool is_function_call(struct bytes text, const json_t *tools)
{
	const char *name = text.at + (*text.at == '[');
	size_t n = strcspn(name, "(\n");

	if (name[n] != '(' || !is_tool((struct bytes){name, n}, tools) || memchr(text.at, '\n', text.n))
		return false;
	return ends_with(text, name == text.at ? ")" : ")]") &&
	       (name[n + 1] == '{' || name[n + 1 + strspn(name + n + 1, "abcdefghijklmnopqrstuvwxyz_")] == '=');
}

/* "I will look." and then the call. One that is fenced, within a line, or followed by more words is a quotation. */
static bool ends_in_call(struct bytes text, const json_t *tools)
{
	struct bytes last = {0}; /* from the last line that begins an object */
	bool fenced = false;

	if (!strchr(">}]", text.at[text.n - 1]))
		return false;
	for (const char *line = text.at; line; line = strchr(line, '\n')) {
		line += strspn(line, SPACE);
		if (line >= text.at + text.n)
			break;
		if (str_starts(line, FENCE))
			fenced = !fenced;
		else if (!fenced && opens_call(line))
			return true;
		else if (!fenced && *line == '{' && line > text.at && line[-1] == '\n')
			last = (struct bytes){line, (size_t)(text.at + text.n - line)};
	}
	return last.n > 0 && is_json_call(last, tools);
}

/* Such as </think> or <|im_end|>, which the server should have taken out. */
static bool has_only_tags(struct bytes text)
{
	const char *at = text.at, *end;

	while ((str_starts(at, "<|") || str_starts(at, "</") || str_starts(at, "<think")) &&
	       *(end = at + strcspn(at, ">" SPACE)) == '>')
		at = end + 1 + strspn(end + 1, SPACE);
	return !*at;
}

enum misfire misfire_of(struct bytes text, const json_t *tools)
{
	text = trimmed(text);
	if (text.n == 0 || has_only_tags(text) || ends_with(text, "\n</think>") || ends_with(text, ".</think>"))
		return MISFIRE_EMPTY;

	struct bytes inside = unfenced(text);
	bool written = (opens_call(text.at) && strchr(">}])`", text.at[text.n - 1])) || ends_in_call(text, tools) ||
	               (inside.n > 0 && (ends_in_call(inside, tools) || is_json_call(inside, tools) ||
	                                 is_function_call(inside, tools)));

	return written && json_array_size(tools) > 0 ? MISFIRE_WRITTEN_CALL : MISFIRE_NONE;
}
