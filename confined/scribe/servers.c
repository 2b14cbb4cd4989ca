/* An `mcpServers` file, read into the commands that start its servers. */
#include <strings.h>

#include "common/json.h"
#include "confined/scribe/reading.h"
#include "rules/host.h"

/* In any letter case. A null is as good as none. */
static json_t *member(json_t *object, const char *name)
{
	EACH_MEMBER (key, value, object)
		if (strcasecmp(key, name) == 0 && !json_is_null(value))
			return value;
	return NULL;
}

static bool check_types(json_t *entry, struct err *err)
{
	static const struct {
		const char *name, *expected;
		json_type type;
	} members[] = {
	        {"args", "an array", JSON_ARRAY},
	        {"env", "an object", JSON_OBJECT},
	        {"headers", "an object", JSON_OBJECT},
	        {"disabled", "true or false", JSON_FALSE},
	};

	for (size_t i = 0; i < countof(members); i++)
		if (member(entry, members[i].name) && json_typeof(member(entry, members[i].name)) != members[i].type)
			return err_set(err, ERR_INVALID, "%s must be %s", members[i].name, members[i].expected);
	return member(entry, "command") || member(entry, "url") ||
	       err_set(err, ERR_INVALID, "a server needs a command or a url");
}

/* ${NAME} and ${NAME:-default}, as other agents' files spell them. */
static const char *expand(const json_t *value, const struct servers_context *context, struct arena *arena,
                          struct err *err)
{
	OWNED(buf) struct buf out = {0};
	const char *text = json_string_value(value), *open, *close;

	if (!text) {
		err_set(err, ERR_INVALID, "command, url, cwd, and each of args, env and headers must be a string");
		return NULL;
	}
	for (; (open = strstr(text, "${")) && (close = strchr(open, '}')); text = close + 1) {
		char *name = arena_copy(arena, open + 2, (size_t)(close - open - 2)), *fallback = strstr(name, ":-");

		if (fallback)
			*fallback = '\0';

		const char *found = str_eq(name, "workspaceFolder")
		                            ? context->workspace
		                            : env_get(context->secrets, name) ?: env_get(context->env, name);

		if (!found && !fallback) {
			err_set(err, ERR_NOT_FOUND, "${%s} has no value here", name);
			return NULL;
		}
		buf_add(&out, text, (size_t)(open - text));
		buf_puts(&out, found ? found : fallback + 2);
	}
	return arena_format(arena, "%s%s", buf_text(&out), text);
}

/* Any user can read a process's argv, so the vault is not offered there. */
static const char *expand_public(const json_t *value, const struct servers_context *context, struct arena *arena,
                                 struct err *err)
{
	return expand(value, &(struct servers_context){.workspace = context->workspace, .env = context->env}, arena,
	              err);
}

static bool add_word(const json_t *value, const struct servers_context *context, struct arena *arena, struct strs *argv,
                     struct err *err)
{
	const char *word = expand_public(value, context, arena, err);

	strs_add(arena, argv, word);
	return word;
}

static bool read_program(json_t *entry, const struct servers_context *context, struct arena *arena,
                         struct mcp_server *server, struct err *err)
{
	if (!add_word(member(entry, "command"), context, arena, &server->argv, err))
		return false;
	EACH_ITEM (value, member(entry, "args"))
		if (!add_word(value, context, arena, &server->argv, err))
			return false;
	EACH_MEMBER (name, value, member(entry, "env")) {
		const char *text = expand(value, context, arena, err);

		if (!text)
			return false;
		strs_add(arena, &server->env, arena_format(arena, "%s=%s", name, text));
	}
	return !member(entry, "cwd") || (server->cwd = expand_public(member(entry, "cwd"), context, arena, err));
}

static bool read_url(json_t *entry, const struct servers_context *context, struct arena *arena,
                     struct mcp_server *server, struct err *err)
{
	OWNED(buf) struct buf headers = {0};
	const char *host;

	strs_add(arena, &server->argv, context->bridge);
	strs_add(arena, &server->argv, "mcp");
	if (!add_word(member(entry, "url"), context, arena, &server->argv, err) ||
	    !(host = host_of_url(server->argv.at[2], arena, err)))
		return false;
	strs_add(arena, &server->needs.hosts, host);
	EACH_MEMBER (name, value, member(entry, "headers")) {
		const char *text = expand(value, context, arena, err);

		if (!text)
			return false;
		if (strpbrk(name, ":\r\n") || strpbrk(text, "\r\n"))
			return err_set(err, ERR_INVALID, "a header must be one line");
		buf_printf(&headers, "%s: %s\n", name, text);
	}
	strs_add(arena, &server->env, arena_format(arena, "WALDO_MCP_HEADERS=%s", buf_text(&headers)));
	return true;
}

static bool read_server(json_t *entry, const struct servers_context *context, struct arena *arena,
                        struct mcp_server *server, struct err *err)
{
	const json_t *needs = member(entry, "needs");
	struct message message;

	if (!check_types(entry, err))
		return false;
	if (needs && (!message_from_json("needs", needs, arena, &message, err) ||
	              !MSG_READ(message, needs, &server->needs, arena, err)))
		return false;
	if (str_eq(json_string_value(member(entry, "type")), "sse"))
		return err_set(err, ERR_INVALID,
		               "the old SSE transport is not spoken; use the server's streamable HTTP address");
	return (member(entry, "url") ? read_url : read_program)(entry, context, arena, server, err);
}

bool read_servers(const struct read_text *request, struct arena *arena, struct text_read *reading, struct err *err)
{
	OWNED(json) json_t *file = json_parse(request->text, err);
	json_t *entries = member(file, "mcpServers");

	if (!file)
		return false;
	if (!json_is_object(entries))
		return err_set(err, ERR_INVALID, "expected {\"mcpServers\": {...}}");
	EACH_MEMBER (name, entry, entries) {
		struct err problem;

		if (json_is_true(member(entry, "disabled")))
			continue;

		struct mcp_server *server = LIST_PUSH(arena, reading->servers);

		server->name = arena_text(arena, name);
		if (!read_server(entry, &request->context, arena, server, &problem))
			server->problem = arena_text(arena, problem.text);
	}
	return true;
}
