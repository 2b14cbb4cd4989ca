/* Calls to a plug-in's tools, and to its resources. */
#include "brain/plugins/content.h"
#include "brain/plugins/plugins.h"
#include "brain/tools/catalogue.h"

#define MAX_LIST_PAGES 16 /* of resources, and of templates, in one call */
#define MAX_LIST_BYTES MIB

static void fail(struct use *use, const struct err *err)
{
	const struct server *server = use->plugin;

	use->stopped |= err->code != ERR_FAILED; /* which is the server's own answer */
	use_fail(use, "The plug-in %s failed: %s%s", server->name, err->text,
	         server->job ? "" : "\nThe call may have had some effect. The next call starts the plug-in afresh.");
}

static void show(struct use *use, const struct buf *text, json_t *images, bool failed)
{
	use_show_paged(use, buf_bytes(text));
	if (!text->n)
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

static void ask(struct use *use, const char *method, json_t *params, server_fn *done)
{
	server_ask(use->plugin, use->scope, &(struct server_request){method, params, use->id, use->name, on_news}, done,
	           use);
}

static void on_called(void *use, const json_t *result, const struct err *err)
{
	OWNED(buf) struct buf text = {0};
	OWNED(json) json_t *images = json_array();

	if (result)
		show(use, &text, images, content_of_call(result, &text, images));
	else
		fail(use, err);
}

static void on_resource_read(void *use, const json_t *result, const struct err *err)
{
	OWNED(buf) struct buf text = {0};
	OWNED(json) json_t *images = json_array();

	content_of_resource(result, &text, images);
	if (result)
		show(use, &text, images, false);
	else
		fail(use, err);
}

/* The templates come first, since they are few and a list of resources may go on. */
struct listing {
	struct buf text;
	bool past_templates;
	int pages;
};

static void on_listed(void *arg, const json_t *result, const struct err *err);

static void ask_for_list(struct use *use, json_t *cursor)
{
	const struct listing *listing = use->state;

	ask(use, listing->past_templates ? "resources/list" : "resources/templates/list",
	    json_string_length(cursor) ? json_pack("{sO}", "cursor", cursor) : NULL, on_listed);
}

/* A server may know only one of the two lists. */
static void on_listed(void *arg, const json_t *result, const struct err *err)
{
	struct use *use = arg;
	struct listing *listing = use->state;
	json_t *cursor = json_object_get(result, "nextCursor");

	content_of_listing(result, &listing->text);
	if (!result && (err->code != ERR_FAILED || (listing->past_templates && !listing->text.n))) {
		fail(use, err);
	} else if (json_string_length(cursor) && ++listing->pages < MAX_LIST_PAGES &&
	           listing->text.n < MAX_LIST_BYTES) {
		ask_for_list(use, cursor);
	} else if (!listing->past_templates) {
		listing->past_templates = true;
		listing->pages = 0;
		ask_for_list(use, NULL);
	} else {
		if (json_string_length(cursor))
			buf_printf(&listing->text, "[There are more. To list them, give this `cursor`: %s]\n",
			           json_string_value(cursor));
		if (!result)
			buf_printf(&listing->text, "[The list broke off: %s]\n", err->text);
		show(use, &listing->text, NULL, false);
	}
}

static void use_resources(struct use *use)
{
	json_t *uri = json_object_get(use->arguments, "uri"), *cursor = json_object_get(use->arguments, "cursor");

	if (json_string_length(uri)) {
		ask(use, "resources/read", json_pack("{sO}", "uri", uri), on_resource_read);
		return;
	}

	struct listing *listing = use->state = arena_alloc(&use->arena, sizeof(*listing));

	listing->past_templates = json_string_length(cursor);
	ask_for_list(use, cursor);
}

static void call_ready(struct use *use)
{
	json_t *own = json_object_get(use->plugin->own_names, use->name);

	if (json_is_string(own))
		ask(use, "tools/call", json_pack("{sO sO}", "name", own, "arguments", use->arguments), on_called);
	else if (own)
		use_resources(use);
	else
		use_fail(use, "The plug-in %s no longer has this tool.", use->plugin->name);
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

	if (use->state)
		buf_release(&((struct listing *)use->state)->text);
	UNLINK(server->queue, use);
	if (was_first && server->request)
		server_abandon(server);
	if (was_first && server->queue && !use->scope->shared->stopping)
		take_turn(server->queue);
}

/* A server does one thing at a time, and sub-agents may call it at once. */
static void join_queue(struct use *use)
{
	struct use **last = &use->plugin->queue;

	while (*last)
		last = &(*last)->next;
	*last = use;
	use->release = leave_queue;
	if (use->plugin->queue == use)
		take_turn(use);
}

void plugin_call_start(struct use *use)
{
	if (use->plugin)
		join_queue(use);
	else if (str_eq(use->name, FIND_TOOLS))
		find_tools_start(use);
	else if (str_eq(use->name, MORE_OUTPUT))
		more_output_start(use);
	else if (str_eq(use->name, USE_TOOL))
		use_fail(use, "Nothing was run. `name` must be that of a tool which `" FIND_TOOLS "` found.");
	else
		use_fail(use, "No plug-in has this tool any more.");
}
