/* waldo mcp list: a turn that only starts the servers and lists their tools. Hands says what the lists hold, and the
 * brain what came of greeting each. */
#include "cli/core/command.h"
#include "cli/terminal/print.h"
#include "cli/terminal/table.h"

/* How the brain's warnings begin. */
#define LEFT_OUT "The plug-in %s is left out: "
#define ALL_LEFT_OUT "The plug-ins are left out: "

struct survey {
	struct cli *cli;
	struct following following;
	struct plugin_listing listing;
	struct strs warnings;
	json_t *definitions;
	struct err failure;
	bool over;
};

static void on_over(void *arg, const struct err *why)
{
	struct survey *survey = arg;

	if (why && !survey->over)
		survey->failure = *why;
	survey->over = true;
	loop_stop(survey->cli->client.loop);
}

/* What the table will not say is passed on, such as a denial or a tool with a bad schema. */
static void take_notice(struct survey *survey, const char *text)
{
	struct arena *arena = &survey->cli->arena;

	FOR_EACH (info, survey->listing.plugins) {
		if (str_starts(text, arena_format(arena, LEFT_OUT, info->name))) {
			strs_add(arena, &survey->warnings, arena_text(arena, text));
			return;
		}
	}
	if (str_starts(text, ALL_LEFT_OUT))
		err_set(&survey->failure, ERR_UNAVAILABLE, "%s", text + strlen(ALL_LEFT_OUT));
	else
		complain("%s", text);
}

static void on_event(void *arg, const struct client_event *event)
{
	struct survey *survey = arg;
	struct arena *arena = &survey->cli->arena;
	const struct turn_ended *ended = event->turn_ended;
	struct plugin_listing listing;

	if (MSG_TAKE(event->frame->message, plugin_listing, &listing, arena))
		MSG_COPY(plugin_listing, &survey->listing, &listing, arena);
	if (event->notice)
		take_notice(survey, event->notice->text);
	if (ended && ended->ending == ENDING_DONE && !survey->failure.text[0])
		survey->definitions = json_parse(bytes_of(ended->answer), &survey->failure);
	else if (ended && !survey->failure.text[0])
		err_set(&survey->failure, ERR_UNAVAILABLE, "%s", ended->reason ?: "the servers were not started");
	if (ended)
		on_over(survey, NULL);
}

static const char *prefix_of(const struct plugin_info *info, struct arena *arena)
{
	return arena_format(arena, "mcp__%s__", info->name);
}

/* As the model knows them. One server's name may be the start of another's. */
static json_t *tools_of(const struct survey *survey, const struct plugin_info *info)
{
	OWNED(arena) struct arena arena = {0};
	const char *prefix = prefix_of(info, &arena);
	struct strs longer = {0};
	json_t *tools = json_array();

	FOR_EACH (other, survey->listing.plugins)
		if (other != info && other->job && str_starts(prefix_of(other, &arena), prefix))
			strs_add(&arena, &longer, prefix_of(other, &arena));
	EACH_ITEM (definition, survey->definitions) {
		const char *name = json_text_at(definition, "name") ?: "";
		bool its = str_starts(name, prefix);

		FOR_EACH (other, longer)
			its &= !str_starts(name, *other);
		if (its)
			json_array_append_new(tools, json_of_text(name));
	}
	return tools;
}

static const char *problem_of(const struct survey *survey, const struct plugin_info *info)
{
	const char *start = arena_format(&survey->cli->arena, LEFT_OUT, info->name);

	FOR_EACH (warning, survey->warnings)
		if (info->job && str_starts(*warning, start))
			return *warning + strlen(start);
	return info->problem;
}

static json_t *text_or_none(const char *text)
{
	return text ? json_of_text(text) : NULL;
}

static json_t *row_of(const struct survey *survey, const struct plugin_info *info)
{
	const char *problem = problem_of(survey, info);
	const char *state = info->hold ? plugin_hold_name(info->hold) : problem ? "failed" : "started";

	return json_pack("{so* so* so ss so* so*}", "name", text_or_none(info->written), "id",
	                 text_or_none(info->written ? info->name : NULL), "source", json_of_text(info->source), "state",
	                 state, "tools", info->hold || problem ? NULL : tools_of(survey, info), "problem",
	                 text_or_none(problem));
}

static const char *state_for_people(const json_t *row, struct arena *arena)
{
	const char *state = json_text_at(row, "state");
	size_t tools = json_array_size(json_object_get(row, "tools"));

	if (str_eq(state, "started"))
		return arena_format(arena, "started, with %zu tool%s", tools, tools == 1 ? "" : "s");
	if (str_eq(state, "failed"))
		return arena_format(arena, "failed: %s", json_text_at(row, "problem"));
	if (str_eq(state, "unapproved"))
		return "awaiting approval, which a conversation here asks for";
	return str_eq(state, "shadowed") ? "unused, since another has its name" : state;
}

static void print_rows(const json_t *rows, struct arena *arena)
{
	struct strs cells = {0}, headings = STRS("SERVER", "SOURCE", "STATE");
	OWNED(buf) struct buf table = {0};

	table_row(arena, &cells, headings);
	EACH_ITEM (row, rows) {
		const char *name = json_text_at(row, "name"), *id = json_text_at(row, "id");

		if (name && !str_eq(name, id))
			name = arena_format(arena, "%s (%s)", name, id);
		table_row(arena, &cells,
		          STRS(name ?: "(all)", json_text_at(row, "source"), state_for_people(row, arena)));
	}
	text_table(&table, cells, headings.n, palette_for(OS_STDOUT));
	print_bytes(OS_STDOUT, buf_bytes(&table));
}

static int report(const struct survey *survey)
{
	OWNED(json) json_t *rows = json_array();
	int status = EXIT_DONE;

	FOR_EACH (info, survey->listing.plugins) {
		if (!info->source)
			continue;
		json_array_append_new(rows, row_of(survey, info));
		status = problem_of(survey, info) ? EXIT_FAILED : status;
	}
	if (cli_has(survey->cli, "json"))
		print_json(json_pack("{sO}", "servers", rows));
	else if (json_array_size(rows))
		print_rows(rows, &survey->cli->arena);
	else
		complain("no MCP server is listed; `waldo mcp add` adds one");
	return status;
}

int cmd_mcp_list(struct cli *cli)
{
	struct survey survey = {cli, {on_event, &survey, .over = on_over, .refused = on_over}};
	struct session_info session;
	struct err err;

	if (!cli_open_session(cli, &(struct session_open){.transient = true}, &session, &err))
		return cli_misuse_if(cli, ERR_GRANT, &err);
	follow_session(&survey.following, cli->client.conn, (struct subscribe){session.id}, false);
	follow_start_turn(&survey.following, TURN_TOOLS, NULL);
	while (!survey.over)
		loop_run(cli->client.loop);
	client_release(&cli->client);

	int status = survey.definitions ? report(&survey) : cli_fail(&survey.failure);

	json_release(&survey.definitions);
	return status;
}
