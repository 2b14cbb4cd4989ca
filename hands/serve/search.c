/* The search tool's request: which service the user chose, and the key that goes there. */
#include <strings.h>

#include "hands/serve/tool.h"
#include "hands/session/secrets.h"
#include "rules/host.h"

static const struct search_kind {
	const char *name, *url, *key_variable;
} kinds[] = {
        {"searxng"},
        {"brave", "https://api.search.brave.com", "BRAVE_API_KEY"},
        {"tavily", "https://api.tavily.com", "TAVILY_API_KEY"},
};

static const struct search_kind *chosen_kind(const struct settings *settings, struct err *err)
{
	if (!settings_allow_tool(settings, "search")) {
		err_set(err, ERR_DENIED, "the search tool is off; see the settings search_service and tools_denied");
		return NULL;
	}
	for (size_t i = 0; i < countof(kinds); i++)
		if (strcasecmp(kinds[i].name, settings->search_service ?: kinds->name) == 0)
			return &kinds[i];
	err_set(err, ERR_CONFIG, "search_service is \"%s\"; use searxng, brave or tavily", settings->search_service);
	return NULL;
}

/* No key goes to a local port in the clear either, since a command could be listening there. */
static bool check_url(const struct search_service *service, struct err *err)
{
	struct bytes credentials;
	struct host host;

	if (!service->url)
		return err_set(err, ERR_CONFIG, "SearXNG needs its address: `waldo config set search_url URL`");
	if (!url_authority(service->url, &credentials, &host, err))
		return err_context(err, "search_url");
	if (strpbrk(service->url, "@?# "))
		return err_set(err, ERR_CONFIG, "search_url may hold no password, query or space");
	return !service->key_variable || strncasecmp(service->url, "https:", strlen("https:")) == 0 ||
	       err_set(err, ERR_CONFIG, "search_url would send %s unencrypted; use https", service->key_variable);
}

/* As a model's key: the environment comes first, and blanks that came with a paste are dropped. */
static bool find_key(const struct caller *caller, struct search_service *service, struct arena *arena, struct err *err)
{
	const char *name = service->key_variable;

	if (!secrets_learn(caller, (struct cap_list){0}, err))
		return false;

	const struct secret *secret = vault_find(caller->authority->secrets, name);
	struct strs words = strs_split(env_get(caller->authority->request.env, name), " \t\r\n", arena);

	if (!words.n && secret)
		words = strs_split(secret->value, " \t\r\n", arena);
	if (words.n != 1)
		return err_set(err, ERR_CONFIG, "%s %s; the user can store the key with `waldo secret set %s`", name,
		               words.n ? "holds a space or a line break, which no key has" : "is not set", name);
	service->key = words.at[0];
	secrets_add_variables(caller->session, caller->authority,
	                      STRS(arena_format(arena, "%s=%s", name, service->key)));
	return true;
}

bool search_prepare(struct tool *tool, struct arena *arena, struct request *request, struct err *err)
{
	const struct settings *settings = &request->caller.authority->settings;
	const struct search_kind *kind = chosen_kind(settings, err);

	if (!kind)
		return false;
	tool->service = (struct search_service){kind->name, settings->search_url ?: kind->url, kind->key_variable};
	if (!check_url(&tool->service, err) ||
	    (kind->key_variable && !find_key(&request->caller, &tool->service, arena, err)))
		return false;

	/* It has this one host by the user's settings, and loads nothing that the session's commands wrote. The key is
	 * on its stdin, so it is no secret that a command was given. */
	request->configured = true;
	strs_add(arena, &request->exec.needs.hosts, host_of_url(tool->service.url, arena, err));
	return request->exec.needs.hosts.at[0];
}
