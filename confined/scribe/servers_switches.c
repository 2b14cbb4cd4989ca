/* What turns a server, or some of its tools, off: in its own entry, or beside the list. */
#include <ctype.h>

#include "common/text.h"
#include "common/tool_name.h"
#include "confined/scribe/servers.h"
#include "rules/lists.h"

#define SERVERS_OFF "excluded excludeMCPServers disabledMcpServers disabledMcpjsonServers disabledServers"
#define SERVERS_ON "allowed allowMCPServers"
#define OTHER_SETTINGS "disabled_providers enabledMcpServers enabledMcpjsonServers" /* that only resemble those */
#define SWITCH_WORDS "true false yes no on off 0 1 enabled disabled inactive"
#define PATTERNS_MAX 1024

static bool is_list_of_text(const json_t *value)
{
	EACH_ITEM (item, value)
		if (!json_is_string(item))
			return false;
	return json_is_array(value);
}

static bool lists(const json_t *names, const struct listed_server *listed)
{
	EACH_ITEM (name, names)
		if (str_eq(json_string_value(name), listed->written) || str_eq(json_string_value(name), listed->name))
			return true;
	return false;
}

/* The one of `names` that `key` may be a slip for. */
static const char *resembled(const char *key, const char *names, struct arena *arena)
{
	char *folded_key = arena_text(arena, key), *folded_names = arena_text(arena, names);

	for (char *c = folded_key; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	for (char *c = folded_names; *c; c++)
		*c = (char)tolower((unsigned char)*c);

	const char *closest = text_closest(folded_key, strs_split(folded_names, " ", arena));

	for (const char *at = folded_names; closest && (at = strstr(at, closest)); at++)
		if ((at == folded_names || at[-1] == ' ') && strchr(" ", at[strlen(closest)]))
			return arena_copy(arena, names + (at - folded_names), strlen(closest));
	return NULL;
}

static bool refuse_unknown(const char *key, const char *meant, struct err *err)
{
	if (meant)
		return err_set(err, ERR_INVALID, "\"%s\" is unknown; did you mean \"%s\"?", key, meant);
	return err_set(err, ERR_INVALID,
	               "\"%s\" is unknown, and may be meant to switch something off; remove it, or use \"disabled\" or "
	               "\"disabledTools\"",
	               key);
}

bool switches_check_unknown(const char *key, const json_t *value, const char *others, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	const char *meant = resembled(key, MEMBER_SWITCHES, &arena) ?: resembled(key, others, &arena);
	bool two_valued = json_is_boolean(value) || (json_is_integer(value) && !(json_integer_value(value) & ~1)) ||
	                  (json_is_string(value) && member_is(json_string_value(value), SWITCH_WORDS));

	return !(meant || two_valued || globs_match(STRS("*tool*", "*enabl*", "*disabl*", "*exclu*", "*deny*"), key)) ||
	       refuse_unknown(key, meant, err);
}

static bool check_switch(const char *key, const json_t *value, struct err *err)
{
	if (member_is(key, MEMBER_ON) || (member_is(key, MEMBER_OFF) && !json_is_null(value)))
		return json_is_boolean(value) || err_set(err, ERR_INVALID, "%s must be true or false", key);
	return true;
}

/* An object there is a server, a group of them that is set aside, or another tool's settings. */
static bool check_beside(json_t *object, struct err *err)
{
	OWNED(arena) struct arena arena = {0};

	EACH_MEMBER (key, value, object) {
		const char *meant;

		if (json_is_object(value) || json_is_null(value) || member_is(key, OTHER_SETTINGS))
			continue;
		if (member_is(key, SERVERS_OFF " " SERVERS_ON " " MEMBER_DENIED)) {
			if (!is_list_of_text(value))
				return err_set(err, ERR_INVALID, "%s must be an array of names", key);
		} else if (member_is(key, MEMBER_OFF " " MEMBER_ON)) {
			if (!check_switch(key, value, err))
				return false;
		} else if ((meant = resembled(key, SERVERS_OFF " " SERVERS_ON " disabled enabled disabledTools",
		                              &arena))) {
			return refuse_unknown(key, meant, err);
		}
	}
	return true;
}

/* Gemini CLI has its switches in "mcp". */
bool switches_check_file(json_t *file, struct err *err)
{
	return check_beside(file, err) && check_beside(member_named(file, "mcp"), err);
}

static bool turns_off(json_t *object, const struct listed_server *listed)
{
	EACH_MEMBER (key, value, object)
		if ((member_is(key, MEMBER_OFF) && json_is_true(value)) ||
		    (member_is(key, MEMBER_ON) && json_is_false(value)) ||
		    (member_is(key, SERVERS_OFF) && lists(value, listed)) ||
		    (member_is(key, SERVERS_ON) && json_is_array(value) && !lists(value, listed)))
			return true;
	return false;
}

bool switches_turn_off(json_t *file, const struct listed_server *listed)
{
	return turns_off(listed->entry, listed) || turns_off(file, listed) ||
	       turns_off(member_named(file, "mcp"), listed);
}

static bool is_pattern(const char *text, struct arena *arena)
{
	size_t n = strlen(text) - (*text && text[strlen(text) - 1] == '*');

	return str_eq(text, "*") || tool_name_valid(bytes_of(arena_copy(arena, text, n)));
}

/* A tool may also be named as the model knows it. */
static void add_pattern(const char *text, const struct listed_server *listed, struct arena *arena, struct strs *list)
{
	const char *prefix = arena_format(arena, "mcp__%s__", listed->name);

	strs_add(arena, list, arena_text(arena, text));
	if (str_starts(text, prefix))
		strs_add(arena, list, arena_text(arena, text + strlen(prefix)));
}

static bool add_patterns(const char *key, const json_t *value, const struct listed_server *listed, struct arena *arena,
                         struct strs *list, struct err *err)
{
	if (!is_list_of_text(value))
		return err_set(err, ERR_INVALID, "%s must be an array of tools' names", key);
	EACH_ITEM (item, value) {
		if (!is_pattern(json_string_value(item), arena))
			return err_set(err, ERR_INVALID,
			               "%s has \"%s\", which is not one tool's name, or its start and a *", key,
			               json_string_value(item));
		add_pattern(json_string_value(item), listed, arena, list);
	}
	return true;
}

/* OpenCode has "tools": {"SERVER_TOOL": false} and "permission": {"SERVER*": "deny"}, for all its tools at once. */
static bool add_denied_by_glob(json_t *rules, const struct listed_server *listed, struct arena *arena,
                               struct strs *denied, struct err *err)
{
	const char *prefix = arena_format(arena, "%s_", listed->name);

	EACH_MEMBER (glob, value, rules) {
		const char *star = strchr(glob, '*'), *rest = str_starts(glob, prefix) ? glob + strlen(prefix) : NULL;

		if (!json_is_false(value) && !str_eq(json_string_value(value), "deny"))
			continue;
		if (!rest && star && strncmp(glob, prefix, (size_t)(star - glob)) == 0)
			rest = star;
		if (rest && !is_pattern(rest, arena))
			return err_set(err, ERR_INVALID,
			               "\"%s\" has a * before its end; name the tools in disabledTools", glob);
		if (rest)
			strs_add(arena, denied, arena_text(arena, rest));
	}
	return true;
}

/* These name another tool's own tools too, in its own way. */
static bool add_denied_beside(json_t *file, const struct listed_server *listed, struct arena *arena,
                              struct strs *denied, struct err *err)
{
	json_t *tools = member_named(file, "tools");
	json_t *names[] = {member_named(file, MEMBER_DENIED), member_named(tools, "exclude")};

	for (size_t i = 0; i < countof(names); i++)
		EACH_ITEM (item, names[i])
			if (json_is_string(item) && denied->n <= PATTERNS_MAX)
				add_pattern(json_string_value(item), listed, arena, denied);
	return add_denied_by_glob(tools, listed, arena, denied, err) &&
	       add_denied_by_glob(member_named(file, "permission"), listed, arena, denied, err);
}

bool switches_read(json_t *file, const struct listed_server *listed, struct arena *arena, struct tool_filter *tools,
                   struct err *err)
{
	EACH_MEMBER (key, value, listed->entry) {
		bool only = member_is(key, MEMBER_ONLY);

		if (!check_switch(key, value, err))
			return false;
		if (json_is_null(value) || (!only && !member_is(key, MEMBER_DENIED)))
			continue;
		if (only && tools->only.n)
			return err_set(err, ERR_INVALID, "%s is a second list of the tools to keep; make them one",
			               key);
		if (!add_patterns(key, value, listed, arena, only ? &tools->only : &tools->denied, err))
			return false;
		if (only && !tools->only.n)
			strs_add(arena, &tools->denied, "*");
	}
	return add_denied_beside(file, listed, arena, &tools->denied, err) &&
	       (tools->only.n + tools->denied.n <= PATTERNS_MAX ||
	        err_set(err, ERR_LIMIT, "at most %d tools may be named", PATTERNS_MAX));
}
