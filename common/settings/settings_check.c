/* Settings whose value is one of a few words. */
#include <strings.h>

#include "common/settings/money.h"
#include "common/settings/settings.h"
#include "common/text.h"
#include "common/tools.h"

static bool check_word(const char *name, const char *value, struct strs words, struct err *err)
{
	OWNED(buf) struct buf all = {0};

	if (!value)
		return true;
	FOR_EACH (word, words) {
		if (strcasecmp(*word, value) == 0)
			return true;
		buf_printf(&all, "%s%s", word == words.at ? "" : word == words.at + words.n - 1 ? " or " : ", ", *word);
	}
	if (text_closest(value, words))
		return err_set(err, ERR_INVALID, "%s has no \"%s\"; did you mean \"%s\"?", name, value,
		               text_closest(value, words));
	return err_set(err, ERR_INVALID, "%s has no \"%s\"; use %s", name, value, all.at);
}

static bool check_tools(const char *name, struct strs patterns, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct strs tools = {0};

	FOR_EACH (tool, builtins)
		if (builtin_is_offered(tool))
			strs_add(&arena, &tools, tool->name);
	FOR_EACH (pattern, patterns)
		if (!strchr(*pattern, '*') && strncasecmp(*pattern, "mcp__", strlen("mcp__")) != 0 &&
		    !check_word(name, *pattern, tools, err))
			return false;
	return true;
}

bool settings_check_tools(const struct settings *settings, struct err *err)
{
	return check_tools("tools", settings->tools, err) && check_tools("tools_denied", settings->tools_denied, err);
}

bool settings_check_words(const struct settings *settings, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct strs providers = provider_words(&arena);

	return check_word("provider", settings->provider, providers, err) &&
	       check_word("fallback_provider", settings->fallback_provider, providers, err) &&
	       check_word("sandbox", settings->sandbox, STRS("linux", "appcontainer", "host"), err) &&
	       check_word("search_service", settings->search_service, STRS("searxng", "brave", "tavily"), err) &&
	       settings_check_tools(settings, err) && money_check_settings(settings, err);
}
