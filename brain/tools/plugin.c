/* Calls to a plug-in's tools. */
#include "brain/plugins/plugins.h"
#include "brain/tools/tool.h"

static void on_called(void *arg, const json_t *result, const struct err *err)
{
	OWNED(buf) struct buf text = {0};
	struct use *use = arg;
	const struct server *server = use->plugin;

	if (!result) {
		use->stopped |= err->code != ERR_FAILED; /* which is the server's own answer */
		use_fail(use, "The plug-in %s failed: %s%s", server->name, err->text,
		         server->job ? ""
		                     : "\nThe call may have had some effect. The next call starts the plug-in afresh.");
		return;
	}

	OWNED(json) json_t *images = json_array();
	bool failed = mcp_content(result, &text, images);

	text_abridge(&use->text, buf_bytes(&text), (size_t)use->scope->settings.output_shown);
	if (!text.n)
		use_remark(use, "no output");
	if (json_array_size(images))
		use->images = json_incref(images);
	use_finish(use, failed);
}

static void on_news(void *use, const struct result *result)
{
	report_masks(use, result->masked);
	report_reach(use, result);
}

static void call_ready(struct use *use)
{
	struct server *server = use->plugin;

	if (json_object_get(server->own_names, use->name))
		server_call(server, use->scope, &(struct server_call){use->id, use->name, use->arguments, on_news},
		            on_called, use);
	else
		use_fail(use, "The plug-in %s no longer has this tool.", server->name);
}

static void fail_to_restart(struct use *use, const char *why)
{
	const struct server *server = use->plugin;

	use->stopped = true;
	use_fail(use, "The plug-in %s could not be restarted, so nothing was run: %s", server->name, why);
}

static void on_reconnected(void *arg, const json_t *result, const struct err *err)
{
	if (result)
		call_ready(arg);
	else
		fail_to_restart(arg, err->text);
}

static void on_restarted(struct use *use, struct frame *response, const struct err *err)
{
	struct server *server = use->plugin;
	struct plugin_listing listing;

	if (!USE_READ(use, response, err, plugin_listing, &listing))
		return;

	const char *problem = plugins_reattach(use->scope->session->plugins, &listing, server);

	if (problem)
		fail_to_restart(use, problem);
	else
		server_connect(server, use->scope, on_reconnected, use);
}

static void take_turn(struct use *use)
{
	if (use->plugin->state == SERVER_READY)
		call_ready(use);
	else
		use_ask(use, MSG(plugins, .token = use->scope->think.token), on_restarted);
}

static void leave_queue(struct use *use)
{
	struct server *server = use->plugin;
	bool was_first = server->queue == use;

	UNLINK(server->queue, use);
	if (was_first && server->request)
		server_abandon(server);
	if (was_first && server->queue && !use->scope->shared->stopping)
		take_turn(server->queue);
}

/* A server does one thing at a time, and sub-agents may call it at once. */
void plugin_call_start(struct use *use)
{
	if (!use->plugin) {
		use_fail(use, "No plug-in has this tool any more.");
		return;
	}

	struct use **last = &use->plugin->queue;

	while (*last)
		last = &(*last)->next;
	*last = use;
	use->release = leave_queue;
	if (use->plugin->queue == use)
		take_turn(use);
}
