/* waldo models. */
#include "cli/commands/models.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "cli/terminal/print.h"
#include "cli/terminal/table.h"

#define UNKNOWN "?"

static void end_query(struct model_query *query)
{
	query->over = true;
	if (query->answered)
		query->answered(query->arg);
}

static void on_event(void *arg, const struct client_event *event)
{
	const struct turn_ended *ended = event->turn_ended;
	struct model_query *query = arg;

	if (!ended || query->over)
		return;
	if (ended->ending == ENDING_DONE)
		query->answer = json_parse(bytes_of(ended->answer ?: ""), &query->err);
	else
		err_set(&query->err, ERR_FAILED, "%s", ended->reason ?: "the models could not be listed");
	if (query->names_no_model)
		json_object_del(query->answer, "in_use");
	end_query(query);
}

static void on_over(void *arg, const struct err *why)
{
	struct model_query *query = arg;

	if (query->over)
		return;
	query->err = why ? *why : (struct err){ERR_CLOSED, "waldo stopped"};
	end_query(query);
}

/* Not every folder may be a workspace, and this needs none. */
static bool open_session(struct model_query *query, struct session_open given, struct err *err)
{
	struct cli *cli = query->cli;
	struct session_open options = {.env = given.env,
	                               .settings = given.settings,
	                               .read_only = true,
	                               .transient = true,
	                               .vault_key = given.vault_key};
	struct strs folders = STRS(given.workspace, cli->paths.home, cli->paths.programs);

	FOR_EACH (folder, folders) {
		options.workspace = *folder;
		if (session_start(&cli->client, &options, &query->session, &cli->arena, err))
			return true;
	}
	return false;
}

bool model_query_start(struct model_query *query, struct session_open options, const char *mode, struct err *err)
{
	struct cli *cli = query->cli;
	struct settings settings;

	if (!settings_load(&settings, cli->paths.config, options.env, options.settings, &cli->arena, err) ||
	    !open_session(query, options, err))
		return false;

	struct turn turn = {query->session.id, TURN_MODELS, mode};

	query->following = (struct following){on_event, query, on_over};
	follow_session(&query->following, cli->client.conn, (struct subscribe){turn.session}, false);
	if (cli_tell(cli, MSG_OF(turn, &turn), err))
		return true;

	/* Some providers have no default model, and this is how one finds a name. */
	query->names_no_model = !settings.model && err->code == ERR_INVALID;
	return query->names_no_model && cli_tell(cli, MSG(session_set, turn.session, STRS("model=none")), err) &&
	       cli_tell(cli, MSG_OF(turn, &turn), err);
}

void model_query_release(struct model_query *query)
{
	if (query->following.subscription)
		conn_request(query->following.conn, MSG(session_close, query->session.id), (struct expect){0});
	follow_stop(&query->following);
	json_release(&query->answer);
}

static const char *tokens_cell(const json_t *model, const char *name, struct arena *arena)
{
	int64_t count = json_integer_value(json_object_get(model, name));

	if (count <= 0)
		return UNKNOWN;
	if (count >= 1000000)
		return arena_format(arena, "%.3gM", (double)count / 1000000);
	return count >= 1000 ? arena_format(arena, "%" PRId64 "k", count / 1000)
	                     : arena_format(arena, "%" PRId64, count);
}

/* With no rounding, so that it can be checked against the provider's page. */
static const char *price_cell(const json_t *prices, const char *name, const char *otherwise, struct arena *arena)
{
	const json_t *price = json_object_get(prices, name);
	double dollars = json_number_value(price);

	if (!price)
		return otherwise;
	return arena_format(arena, fabs(dollars * 100 - round(dollars * 100)) < 1e-6 ? "$%.2f" : "$%.4g", dollars);
}

const char *model_summary(const json_t *model, struct arena *arena)
{
	const json_t *prices = json_object_get(model, "prices");
	struct strs parts = {0};

	if (json_object_get(model, "window"))
		strs_add(arena, &parts, arena_format(arena, "%s window", tokens_cell(model, "window", arena)));
	if (prices)
		strs_add(arena, &parts,
		         arena_format(arena, "%s in, %s out", price_cell(prices, "input", UNKNOWN, arena),
		                      price_cell(prices, "output", UNKNOWN, arena)));
	return parts.n ? strs_join(parts, " · ", arena) : "";
}

static const char *abilities_cell(const json_t *model, struct arena *arena)
{
	struct strs all = STRS("tools", "images", "reasoning"), has = {0};
	bool known = false;

	FOR_EACH (name, all) {
		known |= json_object_get(model, *name) != NULL;
		if (json_is_true(json_object_get(model, *name)))
			strs_add(arena, &has, *name);
	}
	if (json_is_false(json_object_get(model, "tools")))
		strs_add(arena, &has, "no tools");
	return has.n ? strs_join(has, ", ", arena) : known ? "-" : UNKNOWN;
}

static void add_row(struct arena *arena, struct strs *cells, struct strs start, const json_t *prices,
                    const char *abilities)
{
	const char *absent = prices ? "" : UNKNOWN;

	table_row(arena, cells, start);
	table_row(arena, cells,
	          STRS(price_cell(prices, "input", absent, arena), price_cell(prices, "output", absent, arena),
	               price_cell(prices, "cache_read", "", arena), price_cell(prices, "cache_write", "", arena),
	               abilities));
}

static void add_model(struct arena *arena, struct strs *cells, const json_t *model, const char *in_use)
{
	const json_t *prices = json_object_get(model, "prices");
	const char *id = json_text_at(model, "id"), *window = tokens_cell(model, "window", arena);

	if (json_object_get(model, "input_limit"))
		window = arena_format(arena, "%s (%s in)", window, tokens_cell(model, "input_limit", arena));
	add_row(arena, cells,
	        STRS(arena_format(arena, "%s%s", id ?: "", str_eq(id, in_use) ? " *" : ""), window,
	             tokens_cell(model, "reply", arena)),
	        prices, abilities_cell(model, arena));
	EACH_ITEM (tier, json_object_get(prices, "tiers"))
		add_row(arena, cells,
		        STRS(arena_format(arena, "  above %s", tokens_cell(tier, "above", arena)), "", ""), tier, "");
}

static void print_table(const json_t *answer, struct arena *arena)
{
	OWNED(buf) struct buf out = {0};
	struct strs cells = {0};
	struct strs headings = STRS("MODEL", "WINDOW", "REPLY", "INPUT", "OUTPUT", "CACHE READ", "WRITE", "ABILITIES");

	table_row(arena, &cells, headings);
	EACH_ITEM (model, json_object_get(answer, "models"))
		add_model(arena, &cells, model, json_text_at(json_object_get(answer, "in_use"), "id"));
	text_table(&out, cells, headings.n, palette_for(OS_STDOUT));
	buf_puts(&out, "\nPrices are for a million tokens, and " UNKNOWN " is unknown.\n");
	print_bytes(OS_STDOUT, buf_bytes(&out));
}

static void tell_sources(const json_t *answer, enum os_stdio stream, struct arena *arena)
{
	EACH_ITEM (source, json_object_get(answer, "sources")) {
		int64_t fetched = json_integer_value(json_object_get(source, "fetched"));

		if (fetched)
			print(stream, "From the %s at %s, fetched %s.\n",
			      text_cell(arena, json_text_at(source, "kind")),
			      text_cell(arena, json_text_at(source, "url")), text_age_cell(arena, fetched));
	}

	const json_t *in_use = json_object_get(answer, "in_use"), *prices = json_object_get(in_use, "prices");

	if (!in_use)
		return;
	print(stream, "waldo uses %s with a window of %s and replies of up to %s",
	      text_cell(arena, json_text_at(in_use, "id")), tokens_cell(in_use, "window", arena),
	      tokens_cell(in_use, "reply", arena));
	if (prices)
		print(stream, ", at %s in and %s out.\n", price_cell(prices, "input", UNKNOWN, arena),
		      price_cell(prices, "output", UNKNOWN, arena));
	else
		print(stream, ". Its price is not known beforehand; the setting `prices` can state it.\n");
}

/* Returns whether any source failed. */
static bool tell_failures(const json_t *answer)
{
	bool failed = false;

	EACH_ITEM (source, json_object_get(answer, "sources")) {
		const char *failure = json_text_at(source, "failure");

		if (failure)
			complain("the %s could not be fetched: %s", json_text_at(source, "kind") ?: "source", failure);
		failed |= failure != NULL;
	}
	return failed;
}

static bool ask(struct model_query *query, const char *mode, struct err *err)
{
	struct session_open options = {0};

	if (!cli_session_options(query->cli, &options, err) || !model_query_start(query, options, mode, err))
		return false;
	while (!query->over)
		loop_once(query->cli->client.loop);
	*err = query->err;
	return query->answer != NULL;
}

void models_learn(struct cli *cli)
{
	OWNED(model_query) struct model_query query = {cli};
	struct err err;

	if (!ask(&query, "refresh", &err))
		complain("%s", err.text);
	tell_failures(query.answer);
	tell_sources(query.answer, OS_STDERR, &cli->arena);
}

static bool holds_word(const char *name, const char *word)
{
	for (; name && *name; name++)
		if (strncasecmp(name, word, strlen(word)) == 0)
			return true;
	return false;
}

static void keep_matches(json_t *answer, const char *word)
{
	json_t *kept = json_array();

	EACH_ITEM (model, json_object_get(answer, "models"))
		if (holds_word(json_text_at(model, "id"), word))
			json_array_append(kept, model);
	json_object_set_new(answer, "models", kept);
}

int cmd_models(struct cli *cli)
{
	OWNED(model_query) struct model_query query = {cli};
	const char *word = cli->operands.n ? cli->operands.at[0] : NULL;
	bool refreshes = cli_has(cli, "refresh");
	struct err err;

	if (!ask(&query, refreshes ? "refresh" : NULL, &err))
		return cli_fail(&err);

	bool has_any = json_array_size(json_object_get(query.answer, "models")), failed = tell_failures(query.answer);

	if (word)
		keep_matches(query.answer, word);
	if (cli_has(cli, "json")) {
		print_json(json_incref(query.answer));
	} else {
		if (json_array_size(json_object_get(query.answer, "models")))
			print_table(query.answer, &cli->arena);
		else if (has_any)
			complain("no model's name has \"%s\" in it", word);
		else if (!failed)
			complain("the provider lists no models");
		tell_sources(query.answer, OS_STDOUT, &cli->arena);
	}
	return failed && (refreshes || !has_any) ? EXIT_FAILED : EXIT_DONE;
}
