/* A session's plug-ins. */
#include "brain/plugins/plugins.h"

struct plugin_set {
	struct server *servers; /* in the order that they were first listed, so that the tools' order is stable */
	json_t *kept;

	/* A refresh that is under way. */
	struct scope *scope;
	int64_t request;
	int waiting;
	loop_fn *done;
	void *arg;
};

static struct server *server_named(struct plugin_set *plugins, const char *name)
{
	struct server **link = &plugins->servers;

	while (*link && !str_eq((*link)->name, name))
		link = &(*link)->next;
	return *link ?: (*link = server_new(name));
}

static const struct plugin_info *info_for(const struct plugin_listing *listing, const struct server *server)
{
	FOR_EACH (info, listing->plugins)
		if (str_eq(info->name, server->name))
			return info;
	return NULL;
}

static void leave_out(struct server *server, const struct scope *scope, const char *why)
{
	json_array_clear(server->tools);
	json_object_clear(server->own_names);
	json_array_clear(server->prompts);
	server->problem = why ? xstrdup(why) : NULL;
	if (why)
		scope_notice(scope, "warning", "The plug-in %s is left out: %s", server->name, why);
}

static void count_down(struct plugin_set *plugins)
{
	if (!--plugins->waiting)
		plugins->done(plugins->arg);
}

static void on_connected(void *arg, const json_t *result, const struct err *err)
{
	struct server *server = arg;

	if (!result)
		leave_out(server, server->scope, err->text);
	count_down(server->scope->session->plugins);
}

static void refresh_server(struct plugin_set *plugins, struct server *server, const struct plugin_info *info)
{
	free(server->problem);
	server->problem = NULL;
	server_attach(server, info ? info->job : 0);
	if (info)
		server_configure(server, info);
	if (!server->job) {
		leave_out(server, plugins->scope, info ? info->problem ?: "it did not start" : NULL);
	} else if (server->state != SERVER_READY || server->mcp.tools_changed) {
		plugins->waiting++;
		server_connect(server, plugins->scope, on_connected, server);
	}
}

static void on_listing(void *arg, struct frame *response, const struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct plugin_set *plugins = arg;
	struct plugin_listing listing = {0};
	struct err why = response ? (struct err){0} : *err;

	plugins->request = 0;
	if (!response || !MSG_READ(response->message, plugin_listing, &listing, &arena, &why)) {
		scope_notice(plugins->scope, "warning", "The plug-ins are left out: %s", why.text);
		listing.plugins.n = 0;
	}
	FOR_EACH (info, listing.plugins)
		if (info->name)
			server_named(plugins, info->name);
	for (struct server *server = plugins->servers; server; server = server->next)
		refresh_server(plugins, server, info_for(&listing, server));
	count_down(plugins);
}

void plugins_refresh(struct scope *scope, loop_fn *done, void *arg)
{
	struct plugin_set *plugins = scope->session->plugins = scope->session->plugins ?: xalloc(sizeof(*plugins));

	*plugins = (struct plugin_set){plugins->servers, plugins->kept, scope, .waiting = 1, .done = done, .arg = arg};
	plugins->request = conn_request(scope->hands, MSG(plugins, .token = scope->think.token),
	                                (struct expect){.done = on_listing, .arg = plugins});
}

struct server *plugins_servers(const struct plugin_set *plugins)
{
	return plugins ? plugins->servers : NULL;
}

struct server *plugins_owner(const struct plugin_set *plugins, const char *name)
{
	struct server *server = plugins_servers(plugins);

	while (server && !json_object_get(server->own_names, name))
		server = server->next;
	return server;
}

bool plugins_have_job(const struct plugin_set *plugins, int64_t job)
{
	EACH_LINKED (server, plugins_servers(plugins))
		if (job && server->job == job)
			return true;
	return false;
}

json_t *plugins_kept(struct plugin_set *plugins)
{
	return plugins ? plugins->kept = plugins->kept ?: json_object() : NULL;
}

void plugins_abandon(struct plugin_set *plugins)
{
	if (!plugins)
		return;
	if (plugins->request)
		conn_forget(plugins->scope->hands, plugins->request);
	plugins->request = 0;
	for (struct server *server = plugins->servers; server; server = server->next)
		server_abandon(server);
}

void plugins_free(struct plugin_set *plugins)
{
	EACH_LINKED (server, plugins_servers(plugins))
		server_free(server);
	if (plugins)
		json_decref(plugins->kept);
	free(plugins);
}

/* Hands restarts every server that is down, not only the one that was wanted. */
const char *plugins_reattach(struct plugin_set *plugins, const struct plugin_listing *listing,
                             const struct server *wanted)
{
	const struct plugin_info *info = info_for(listing, wanted);

	EACH_LINKED (server, plugins->servers) {
		const struct plugin_info *its = info_for(listing, server);

		if (!server->request)
			server_attach(server, its ? its->job : 0);
	}
	return wanted->job ? NULL : info && info->problem ? info->problem : "it is no longer configured";
}
