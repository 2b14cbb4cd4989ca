#include "brain/misfire.h"

#include <ctype.h>
#include <strings.h>

#include "brain/providers/wire.h"

#define SPACE " \t\r\n"
#define FENCE "```"
#define NAME_SIGNS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define NAME_WITHIN 80 /* bytes of a call's start; further on it is part of some data */
#define QUOTING_INDENT 4
#define MAX_NAME 64
#define OBJECTS_TRIED 4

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

/* How the tags begin that a server should have taken out. */
static const char *const tags[] = {
        "<|",     "<\uFF5C",    "<think", "</think", "[think",       "[/think",
        "</tool", "</function", "</s>",   "<eos>",   "<end_of_turn",
};

/* What stands around a tool's name, in a call that is not JSON. */
static const char *const before_name[] = {
        "[", "<", "print(", "call:", "default_api.", "default_api:", "assistant", "commentary to=", "functions.",
};
static const char *const after_name[] = {":0", " json", "[ARGS]"};

#define PAST(words, text) past(words, countof(words), text)

/* Skips each of the words that comes, in their order. */
static const char *past(const char *const *words, size_t n, const char *text)
{
	for (size_t i = 0; i < n; i++)
		if (strncasecmp(text, words[i], strlen(words[i])) == 0)
			text += strlen(words[i]);
	return text;
}

static bool opens_call(const char *text)
{
	return PAST(openers, text) > text;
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

static const json_t *tool_at(const char *name, const json_t *tools)
{
	size_t n = strspn(name, NAME_SIGNS);

	EACH_ITEM (tool, tools)
		if (wire_bytes(tool, "name").n == n && memcmp(wire_text(tool, "name"), name, n) == 0)
			return tool;
	return NULL;
}

/* Where the first member of that name has its value. It is not parsed: a server leaves a call in the text mostly
 * because its JSON is broken. */
static const char *value_of(const char *text, const char *member)
{
	OWNED(mem) char *quoted = xformat("\"%s\":", member);
	const char *at = strstr(text, quoted);

	return at ? at + strlen(quoted) + strspn(at + strlen(quoted), SPACE) : NULL;
}

static bool has_arguments(const char *text, const json_t *tool)
{
	struct strs wrappers = STRS("arguments", "parameters", "args", "input", "action_input", "tool_input");

	FOR_EACH (member, wrappers)
		if (value_of(text, *member))
			return true;
	EACH_MEMBER (name, schema, wire_at(tool, "parameters.properties"))
		if (!str_eq(name, "name") && value_of(text, name))
			return true;
	return false;
}

/* A tool's name and its arguments; or the usual pair of members, whatever the name. A tool's definition is neither. */
static bool is_json_call(struct bytes text, const json_t *tools)
{
	struct strs names = STRS("name", "tool", "tool_name", "function", "action", "recipient_name");
	const char *arguments = value_of(text.at, "arguments");

	if (!strchr("{[", *text.at) || !(strchr("}]", text.at[text.n - 1]) || ends_with(text, "call>")))
		return false;
	FOR_EACH (member, names) {
		const char *name = value_of(text.at, *member);

		if (!name || *name != '"' || name - text.at > NAME_WITHIN)
			continue;

		const json_t *tool = tool_at(PAST(before_name, name + 1), tools);

		if (arguments ? tool || *arguments == '{'
		              : tool && has_arguments(text.at, tool) && !value_of(text.at, "properties"))
			return true;
	}
	return false;
}

/* A tool's name, a bracket and the name of an argument: shell(command="ls"), shell{"command": "ls"} and their like. */
static bool is_function_call(struct bytes text, const json_t *tools)
{
	const char *name = PAST(before_name, text.at), *bracket = PAST(after_name, name + strspn(name, NAME_SIGNS));
	const char *argument = bracket + strspn(bracket, "({<>\"'" SPACE);
	size_t n = strspn(argument, NAME_SIGNS);

	if (!json_object_getn(wire_at(tool_at(name, tools), "parameters.properties"), argument, n) ||
	    !strchr("({>", *bracket) || !strchr("=:>\"'", argument[n]) || !strchr(")]}>", text.at[text.n - 1]))
		return false;
	return *bracket != '(' || bracket[1] == '\n' || !memchr(text.at, '\n', text.n);
}

static bool is_call_on_one_line(const char *start, const json_t *tools)
{
	OWNED(mem) char *copy = xformat("%.*s", (int)strcspn(start, "\n"), start);
	struct bytes line = trimmed(bytes_of(copy));

	return opens_call(copy) ? strchr(">}]", line.at[line.n - 1]) != NULL
	                        : *copy == '{' && is_json_call(line, tools);
}

/* Words may come before the call, and a made-up result after it. One that is fenced as code, indented, or within a line
 * is a quotation. */
static bool has_call(struct bytes text, const json_t *tools)
{
	struct bytes last = {0};  /* from the last line that begins an object */
	const char *fence = NULL; /* the one that is open */

	for (const char *line = text.at; line; line = strchr(line, '\n')) {
		line += strspn(line, "\r\n");

		size_t indent = strspn(line, " \t");
		bool bare = !fence && indent < QUOTING_INDENT;

		if ((line += indent) >= text.at + text.n)
			break;
		if (fence && str_starts(line, FENCE) && line + strlen(FENCE) == text.at + text.n)
			return opens_call(fence);
		if (str_starts(line, FENCE))
			fence = fence ? NULL : line;
		else if (bare && ((opens_call(line) && strchr(">}]", text.at[text.n - 1])) ||
		                  (indent == 0 && is_call_on_one_line(line, tools))))
			return true;
		else if (bare && indent == 0 && *line == '{')
			last = (struct bytes){line, (size_t)(text.at + text.n - line)};
	}
	return last.n > 0 && is_json_call(last, tools);
}

static bool has_only_tags(struct bytes text)
{
	const char *at = text.at, *end;

	while (PAST(tags, at) > at && *(end = at + strcspn(at, ">]" SPACE)) && !isspace((unsigned char)*end))
		at = end + 1 + strspn(end + 1, SPACE);
	return !*at;
}

enum misfire misfire_of(struct bytes text, const json_t *tools)
{
	text = trimmed(text);
	if (text.n == 0 || has_only_tags(text) || ends_with(text, "\n</think>") || ends_with(text, ".</think>"))
		return MISFIRE_EMPTY;

	struct bytes inside = unfenced(text);
	bool written = (opens_call(text.at) && strchr(">}])`", text.at[text.n - 1])) || has_call(text, tools) ||
	               (inside.n > 0 &&
	                (has_call(inside, tools) || is_json_call(inside, tools) || is_function_call(inside, tools)));

	return written && json_array_size(tools) > 0 ? MISFIRE_WRITTEN_CALL : MISFIRE_NONE;
}

struct bytes misfire_less_reasoning(struct bytes text)
{
	const char *tag = strstr(text.at, "\n</think>\n"), *fence = strstr(text.at, FENCE),
	           *opening = strstr(text.at, "<think>");

	if (!tag || (fence && fence < tag) || (opening && opening < tag))
		return text;
	tag += strlen("\n</think>");
	tag += strspn(tag, "\r\n");
	return (struct bytes){tag, (size_t)(text.at + text.n - tag)};
}

json_t *misfire_call(struct bytes text)
{
	const char *at = text.at;

	for (int i = 0; i < OBJECTS_TRIED && (at = strchr(at, '{')); i++, at++) {
		OWNED(json)
		json_t *json = json_loadb(at, (size_t)(text.at + text.n - at), JSON_DISABLE_EOF_CHECK, NULL);
		json_t *arguments = wire_at(json, "arguments") ?: wire_at(json, "parameters");
		size_t n = strlen(wire_text(json, "name"));
		OWNED(buf) struct buf written = {0};

		if (n == 0 || n > MAX_NAME || !json_is_object(arguments))
			continue;
		json_append(&written, arguments);
		return WIRE("{ss ss}", "name", wire_text(json, "name"), "arguments", written.at);
	}
	return NULL;
}
