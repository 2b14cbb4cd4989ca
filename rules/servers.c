#include "rules/servers.h"

#include <ctype.h>

#include "common/digest.h"

#define HASH_LENGTH 6
#define GROUPS "mcpServers servers context_servers amp.mcpServers mcp.servers"
#define STARTERS "command url httpUrl serverUrl"
#define BESIDE_SERVERS "$schema inputs preferences globalShortcut"

static bool spells(const char *key, const char *name)
{
	for (;; key++, name++) {
		key += strspn(key, "_-");
		name += strspn(name, "_-");
		if (!*name || *name == ' ')
			return !*key;
		if (tolower((unsigned char)*key) != tolower((unsigned char)*name))
			return false;
	}
}

bool member_is(const char *key, const char *names)
{
	for (; *(names += strspn(names, " ")); names += strcspn(names, " "))
		if (spells(key, names))
			return true;
	return false;
}

json_t *member_named(json_t *object, const char *names)
{
	EACH_MEMBER (key, value, object)
		if (member_is(key, names) && !json_is_null(value))
			return value;
	return NULL;
}

static struct strs path_of(const char *outer, const char *inner, struct arena *arena)
{
	struct strs path = {0};

	strs_add(arena, &path, outer);
	if (inner)
		strs_add(arena, &path, inner);
	return path;
}

/* With `objects_only`, the group has other settings too. */
static void add_group(json_t *group, struct strs path, bool objects_only, struct arena *arena, struct server_list *list)
{
	size_t before = list->n;

	EACH_MEMBER (name, entry, group)
		if (json_is_object(entry) || !(objects_only || str_starts(name, "//") || member_is(name, "comment")))
			*LIST_PUSH(arena, *list) = (struct listed_server){name, .group = path, .entry = entry};
	if (!before && (list->n || (!objects_only && !list->group.n)))
		list->group = path;
}

/* OpenCode keeps its servers in "mcp", VS Code's settings a group of them, and Gemini CLI only switches. */
static bool add_groups(json_t *object, const char *outer, struct arena *arena, struct server_list *list,
                       struct err *err)
{
	EACH_MEMBER (key, value, object) {
		bool is_mcp = !outer && member_is(key, "mcp");
		struct strs path = outer ? path_of(outer, key, arena) : path_of(key, NULL, arena);

		if (!is_mcp && !member_is(key, GROUPS))
			continue;
		if (!json_is_object(value))
			return err_set(err, ERR_INVALID, "expected \"%s\": {\"NAME\": {...}}", key);
		if (!is_mcp || !member_named(value, GROUPS))
			add_group(value, path, is_mcp, arena, list);
		else if (!add_groups(value, key, arena, list, err))
			return false;
	}
	return true;
}

/* With no group, the top may be one. Anything else there is more likely a misspelt group than an empty list. */
static bool add_top(json_t *file, struct arena *arena, struct server_list *list, struct err *err)
{
	bool has_server = false, has_other = false;

	EACH_MEMBER (key, value, file) {
		has_server |= member_named(value, STARTERS) != NULL;
		has_other |= !member_is(key, BESIDE_SERVERS);
	}
	if (has_server)
		add_group(file, (struct strs){0}, true, arena, list);
	return has_server || (json_is_object(file) && !has_other) ||
	       err_set(err, ERR_INVALID, "expected {\"mcpServers\": {\"NAME\": {...}}}");
}

/* Each run of other characters becomes a `_`, but at either end. */
static const char *plain_of(const char *written, struct arena *arena)
{
	OWNED(buf) struct buf name = {0};

	for (size_t n; *(written += strcspn(written, SERVER_NAME_CHARACTERS)); written += n) {
		n = strspn(written, SERVER_NAME_CHARACTERS);
		buf_printf(&name, "%s%.*s", name.n ? "_" : "", (int)n, written);
	}
	return arena_text(arena, buf_text(&name));
}

/* Caches and `tools_denied` go by the name, so none depends on the order of the list. */
static const char *name_of(const struct listed_server *server, json_t *uses, struct arena *arena)
{
	const char *plain = plain_of(server->written, arena);

	if (server_name_is_plain(server->written) ||
	    (server_name_is_plain(plain) && json_integer_value(json_object_get(uses, plain)) == 1))
		return plain;
	return arena_format(arena, "%.*s_%.*s", SERVER_NAME_MAX - HASH_LENGTH - 1, *plain ? plain : "server",
	                    HASH_LENGTH, digest_of(bytes_of(server->written)).hex);
}

static bool give_names(struct server_list *list, struct arena *arena, struct err *err)
{
	OWNED(json) json_t *uses = json_object(), *given = json_object();

	FOR_EACH (server, *list) {
		const char *plain = plain_of(server->written, arena);

		json_object_set_new(uses, plain, json_integer(json_integer_value(json_object_get(uses, plain)) + 1));
	}
	FOR_EACH (server, *list) {
		server->name = name_of(server, uses, arena);
		if (json_object_get(given, server->name))
			return err_set(err, ERR_INVALID, "\"%s\" is listed twice; remove one", server->written);
		json_object_set_new(given, server->name, json_true());
	}
	return true;
}

bool servers_find(json_t *file, struct arena *arena, struct server_list *list, struct err *err)
{
	*list = (struct server_list){0};
	if (!(member_named(file, GROUPS " mcp") ? add_groups(file, NULL, arena, list, err)
	                                        : add_top(file, arena, list, err)))
		return false;
	if (!list->n && !list->group.n)
		list->group = path_of("mcpServers", NULL, arena);
	if (list->n > SERVERS_LISTED_MAX)
		return err_set(err, ERR_LIMIT, "at most %d servers may be listed, even if they are off",
		               SERVERS_LISTED_MAX);
	return give_names(list, arena, err);
}
