/* A list of MCP servers, as any tool writes it, read into the commands that start them. */
#include "confined/scribe/servers.h"

#include "common/os/encoding.h"
#include "confined/scribe/reading.h"
#include "rules/host.h"

enum member { COMMAND, ARGS, ENV, ENV_FILE, CWD, URL, HEADERS, TYPE, NEEDS, OAUTH, MEMBERS };

#define IS_TEXT (1 << JSON_STRING)
#define IS_ARRAY (1 << JSON_ARRAY)
#define IS_OBJECT (1 << JSON_OBJECT)

static const struct {
	const char *names, *expected;
	int types;
} members[MEMBERS] = {
        [COMMAND] = {"command", "a string", IS_TEXT | IS_ARRAY},
        [ARGS] = {"args arguments", "an array", IS_ARRAY},
        [ENV] = {"env environment", "an object", IS_OBJECT},
        [ENV_FILE] = {"envFile", "a string", IS_TEXT},
        [CWD] = {"cwd workingDirectory", "a string", IS_TEXT},
        [URL] = {"url httpUrl serverUrl", "a string", IS_TEXT},
        [HEADERS] = {"headers httpHeaders", "an object", IS_OBJECT},
        [TYPE] = {"type transport transportType", "a string", IS_TEXT},
        [NEEDS] = {"needs", "an object", IS_OBJECT},
        [OAUTH] = {"oauth auth", "an object", ~0}, /* other tools put a word or a switch there too */
};

/* Other tools' members that turn nothing off. */
#define IGNORED_MEMBERS \
	"name description comment trust alwaysAllow autoApprove timeout toolTimeoutSec startupTimeoutSec " \
	"required dev gallery version source sandboxEnabled alwaysLoad debug meta tags docs remote"

struct entry {
	json_t *member[MEMBERS];
	const struct servers_context *context;
	struct arena *arena;
	struct mcp_server *server;
};

/* A null is as good as none. */
static bool sort_member(struct entry *entry, const char *key, json_t *value, struct err *err)
{
	if (json_is_null(value) || member_is(key, MEMBER_SWITCHES " " IGNORED_MEMBERS))
		return true;
	for (enum member i = 0; i < MEMBERS; i++) {
		if (!member_is(key, members[i].names))
			continue;
		if (!(members[i].types & 1 << json_typeof(value)))
			return err_set(err, ERR_INVALID, "%s must be %s", key, members[i].expected);
		if (entry->member[i] && i != TYPE && !json_equal(entry->member[i], value))
			return err_set(err, ERR_INVALID, "%s is given twice, under two names; remove one", key);
		entry->member[i] = value;
		return true;
	}
	return switches_check_unknown(key, value, "command args env envFile cwd url headers needs", err);
}

static const char *value_of(const struct entry *entry, const json_t *value, enum value_place place, struct err *err)
{
	return server_value(value, place, entry->context, entry->arena, err);
}

static bool add_word(struct entry *entry, const json_t *value, struct err *err)
{
	const char *word = value_of(entry, value, VALUE_PUBLIC, err);

	strs_add(entry->arena, &entry->server->argv, word);
	return word;
}

/* OpenCode has all the words in `command`, and Cursor takes a line such as "npx -y server". */
static json_t *command_words(const struct entry *entry)
{
	json_t *command = entry->member[COMMAND], *words = json_array();
	const char *line = json_string_value(command);
	struct strs parts = strs_split(line, " ", entry->arena);

	if (!line)
		json_array_extend(words, command);
	else if (parts.n > 1 &&
	         (json_array_size(entry->member[ARGS]) || strpbrk(parts.at[0], "/\\$") || strpbrk(line, "\"'")))
		json_array_append(words, command);
	else
		FOR_EACH (part, parts)
			json_array_append_new(words, json_string(*part));
	return words;
}

static bool read_path(const struct entry *entry, enum member member, const char **path, struct err *err)
{
	return !json_string_length(entry->member[member]) ||
	       (*path = value_of(entry, entry->member[member], VALUE_PUBLIC, err));
}

static bool read_program(struct entry *entry, struct err *err)
{
	OWNED(json) json_t *words = command_words(entry);
	struct mcp_server *server = entry->server;

	if (!json_string_length(json_array_get(words, 0)))
		return err_set(err, ERR_INVALID, "a server needs a command or a url");
	json_array_extend(words, entry->member[ARGS]);
	EACH_ITEM (word, words)
		if (!add_word(entry, word, err))
			return false;
	EACH_MEMBER (name, value, entry->member[ENV]) {
		if (json_is_null(value))
			continue;

		const char *text = value_of(entry, value, VALUE_PRIVATE, err);

		if (!text)
			return false;
		if (!*name || strchr(name, '='))
			return err_set(err, ERR_INVALID, "env is {\"NAME\": \"value\"}, and a name holds no =");
		strs_add(entry->arena, &server->env, arena_format(entry->arena, "%s=%s", name, text));
	}
	return read_path(entry, CWD, &server->cwd, err) && read_path(entry, ENV_FILE, &server->env_file, err);
}

static bool read_url(struct entry *entry, struct err *err)
{
	OWNED(buf) struct buf headers = {0};
	struct mcp_server *server = entry->server;
	struct arena *arena = entry->arena;
	const char *host;

	strs_add(arena, &server->argv, entry->context->bridge);
	strs_add(arena, &server->argv, "mcp");
	if (!add_word(entry, entry->member[URL], err) || !(host = host_of_url(server->argv.at[2], arena, err)))
		return false;
	server->url = server->argv.at[2];
	strs_add(arena, &server->needs.hosts, host);
	EACH_MEMBER (name, value, entry->member[HEADERS]) {
		if (json_is_null(value))
			continue;

		const char *text = value_of(entry, value, VALUE_PRIVATE, err);

		if (!text)
			return false;
		if (!*name || name[strspn(name, HTTP_TOKEN_CHARACTERS)] || strpbrk(text, "\r\n"))
			return err_set(err, ERR_INVALID, "a header must be one line, and its name one word");
		buf_printf(&headers, "%s: %s\n", name, text);
	}
	strs_add(arena, &server->env, arena_format(arena, "WALDO_MCP_HEADERS=%s", buf_text(&headers)));
	return oauth_variables(entry->member[OAUTH], entry->context, arena, &server->env, err);
}

static bool read_server(json_t *written, struct entry *entry, struct err *err)
{
	json_t **member = entry->member;
	struct message needs;

	EACH_MEMBER (key, value, written)
		if (!sort_member(entry, key, value, err))
			return false;
	if (member[NEEDS] && (!message_from_json("needs", member[NEEDS], entry->arena, &needs, err) ||
	                      !MSG_READ(needs, needs, &entry->server->needs, entry->arena, err)))
		return false;
	if (member[TYPE] && member_is(json_string_value(member[TYPE]), "sse"))
		return err_set(err, ERR_INVALID,
		               "the old SSE transport is not spoken; use the server's streamable HTTP address");
	return json_string_length(member[URL]) ? read_url(entry, err) : read_program(entry, err);
}

static json_t *parse_file(struct bytes contents, struct err *err)
{
	OWNED(buf) struct buf text = {0}, blanked = {0};

	encoding_decode_file(contents, &text);
	json_blank_extras(buf_bytes(&text), &blanked);
	return json_parse_blanked(&blanked, err);
}

bool read_servers(const struct read_text *request, struct arena *arena, struct text_read *reading, struct err *err)
{
	OWNED(json) json_t *file = parse_file(request->text, err);
	struct server_list list;

	if (!file || !servers_find(file, arena, &list, err) || !switches_check_file(file, err))
		return false;
	FOR_EACH (listed, list) {
		struct mcp_server *server = LIST_PUSH(arena, reading->servers);
		struct entry entry = {.context = &request->context, .arena = arena, .server = server};
		struct err problem;

		server->name = listed->name;
		server->written = arena_text(arena, listed->written);
		server->disabled = switches_turn_off(file, listed);
		if (!server->disabled && !(switches_read(file, listed, arena, &server->tools, &problem) &&
		                           read_server(listed->entry, &entry, &problem)))
			*server = (struct mcp_server){server->name, server->written,
			                              .problem = arena_text(arena, problem.text)};
	}
	return true;
}
