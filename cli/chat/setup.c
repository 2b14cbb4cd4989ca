#include "cli/chat/setup.h"

#include <ctype.h>

#include "cli/commands/models.h"
#include "cli/core/config_file.h"
#include "cli/records/secret.h"
#include "cli/terminal/layout.h"
#include "cli/terminal/print.h"
#include "cli/terminal/prompt.h"
#include "cli/terminal/table.h"

#define SERVER_KEY "WALDO_API_KEY"
#define NAMES_COLUMNS 78

/* What is offered after the services that waldo knows. */
static const struct model_service others[] = {
        {"llama.cpp, vLLM, LM Studio or another compatible server", NULL, "http://localhost:8080/v1", "", {SERVER_KEY}},
        {"None yet: take a scripted tour", "mock"},
};

struct answers {
	const struct model_service *offer;
	const char *base_url, *model, *key;
};

/* Its address is asked for, and a key is optional. */
static bool is_own_server(const struct model_service *offer)
{
	return str_starts(offer->base_url, "http://localhost");
}

bool setup_has_key(const struct model_service *service, struct strs env, struct secret_list secrets)
{
	for (size_t i = 0; i < countof(service->key_variables) && service->key_variables[i]; i++)
		if (!str_empty(env_get(env, service->key_variables[i])) ||
		    vault_find(secrets, service->key_variables[i]))
			return true;
	return false;
}

static bool has_key(struct strs env, struct secret_list secrets)
{
	FOR_EACH (service, model_services)
		if (setup_has_key(service, env, secrets))
			return true;
	return false;
}

/* A vault that cannot be opened here may hold a key all the same. */
bool setup_is_done(struct cli *cli, const struct settings *settings)
{
	struct secret_list secrets = {0};
	struct err err;

	return settings->provider || settings->base_url || settings->mock_script ||
	       !vault_load(&cli->paths, (struct bytes){0}, &cli->arena, &secrets, &err) || has_key(cli->env, secrets);
}

/* `*answer` is trimmed, and left as it was if that leaves nothing. */
static bool ask(struct cli *cli, const char *question, bool hidden, const char **answer, struct err *err)
{
	const char *line = prompt_line(question, hidden, &cli->arena, err);
	size_t n = line ? strlen(line += strspn(line, " \t")) : 0;

	while (n && isspace((unsigned char)line[n - 1]))
		n--;
	if (n)
		*answer = arena_copy(&cli->arena, line, n);
	return line != NULL;
}

/* A cloud takes more than a key and a model's name, and a local server has its own number. */
static bool is_offered_by_name(const struct model_service *service)
{
	return service->base_url && !is_own_server(service);
}

static void show_names(struct arena *arena)
{
	OWNED(buf) struct buf out = {0};
	struct strs names = {0};

	FOR_EACH (service, named_services)
		if (is_offered_by_name(service))
			strs_add(arena, &names, service->word);
	layout_wrap(&out, bytes_of(arena_format(arena, "Or type a service's name: %s.", strs_join(names, ", ", arena))),
	            "", "", NAMES_COLUMNS);
	print(OS_STDERR, "\n%s\n", buf_text(&out));
}

static const struct model_service *ask_offer(struct cli *cli, struct err *err)
{
	const struct palette *palette = palette_for(OS_STDERR);
	struct model_service *at = arena_list(&cli->arena, model_services.n + countof(others), sizeof(*at));
	int64_t n = 0, number = 0;

	print(OS_STDERR, "%sWhich model should waldo use?%s\n\n", palette->bold, palette->reset);
	for (size_t i = 0; i < model_services.n + countof(others); i++) {
		at[n] = i < model_services.n ? model_services.at[i] : others[i - model_services.n];
		if (at[n].label)
			print(OS_STDERR, "  %s%d%s  %s\n", palette->cyan, (int)n + 1, palette->reset, at[n].label);
		n += at[n].label != NULL;
	}
	show_names(&cli->arena);
	for (const char *answer = ""; !number_parse(answer, n, &number) || !number;) {
		if (!ask(cli, arena_format(&cli->arena, "Choose 1 to %d, or a name: ", (int)n), false, &answer, err))
			return NULL;

		const struct model_service *named = model_service_of(answer);

		if (named && (named->label || is_offered_by_name(named)))
			return named;
		if (!str_empty(answer) && !isdigit((unsigned char)*answer))
			print(OS_STDERR,
			      "That name is not offered here. A cloud is chosen with `waldo config set provider`.\n");
	}
	return &at[number - 1];
}

static bool ask_address(struct cli *cli, struct answers *answers, struct err *err)
{
	bool by_variable = str_eq(answers->offer->provider, "ollama") && !str_empty(env_get(cli->env, "OLLAMA_HOST"));
	const char *usual = by_variable ? NULL : answers->offer->base_url;

	while (is_own_server(answers->offer)) {
		answers->base_url = usual;
		if (!ask(cli, arena_format(&cli->arena, "The server's address [%s]: ", usual ?: "OLLAMA_HOST"), false,
		         &answers->base_url, err))
			return false;
		if (!answers->base_url || str_starts(answers->base_url, "http://") ||
		    str_starts(answers->base_url, "https://"))
			break;
		print(OS_STDERR, "It starts with http:// or https://.\n");
	}
	return true;
}

static bool ask_model(struct cli *cli, struct answers *answers, struct err *err)
{
	bool needed = !answers->offer->model;
	const char *source = !needed                                      ? " [its default]"
	                     : str_eq(answers->offer->provider, "ollama") ? ", from `ollama list`"
	                                                                  : ", as the service spells it";

	do
		if (!ask(cli, arena_format(&cli->arena, "The model's name%s: ", source), false, &answers->model, err))
			return false;
	while (needed && !answers->model);
	return true;
}

static bool ask_key(struct cli *cli, struct answers *answers, struct err *err)
{
	const struct model_service *offer = answers->offer;

	if (!offer->key_variables[0])
		return true;

	bool in_environment = !str_empty(env_get(cli->env, offer->key_variables[0]));
	const char *otherwise = in_environment         ? arena_format(&cli->arena, " [%s]", offer->key_variables[0])
	                        : is_own_server(offer) ? " [none]"
	                                               : "";

	do
		if (!ask(cli, arena_format(&cli->arena, "Its API key, which is not shown%s: ", otherwise), true,
		         &answers->key, err))
			return false;
	while (!answers->key && !*otherwise);
	return true;
}

/* A provider's usual address is not saved, since it would hold for another --provider too, and get that one's key. */
static const char *address_to_save(const struct cli *cli, const struct answers *answers)
{
	bool is_usual = answers->offer->provider && str_eq(answers->base_url, answers->offer->base_url);

	return is_usual && str_empty(env_get(cli->env, "OLLAMA_HOST")) ? NULL : answers->base_url;
}

static bool save(struct cli *cli, const struct answers *answers, struct err *err)
{
	const struct model_service *offer = answers->offer;
	bool names_key = str_eq(offer->key_variables[0], SERVER_KEY) &&
	                 (answers->key || !str_empty(env_get(cli->env, SERVER_KEY)));
	const struct config_change changes[] = {{"provider", offer->word ?: offer->provider},
	                                        {"base_url", address_to_save(cli, answers)},
	                                        {"model", answers->model},
	                                        {"key_variable", names_key ? SERVER_KEY : NULL},
	                                        {"key_command", NULL}};
	struct secret key = {offer->key_variables[0], answers->key};
	bool replaced;

	if ((answers->key && !secret_store(cli, &key, &replaced, err)) ||
	    !config_save(&cli->paths, changes, countof(changes), err))
		return false;
	print(OS_STDERR,
	      "\nSaved in %s%s.\n`waldo setup` chooses again, and `waldo doctor` checks that the model answers.\n\n",
	      text_cell(&cli->arena, cli->paths.config), answers->key ? "; the key is in the encrypted vault" : "");
	return true;
}

/* The catalogue is a third party, so it takes a yes. All is saved by now, whatever the answer. */
static void offer_catalogue(struct cli *cli)
{
	struct settings settings;
	const char *answer = "";

	if (!cli_settings(cli, &settings, IGNORED) || !settings.catalogue_url)
		return;

	const char *question = arena_format(&cli->arena, "Look up the models' prices and limits at %s? [y/N] ",
	                                    text_cell(&cli->arena, settings.catalogue_url));

	if (ask(cli, question, false, &answer, IGNORED) && tolower((unsigned char)*answer) == 'y')
		models_learn(cli);
	else
		print(OS_STDERR, "`waldo models` does that later.\n");
	print(OS_STDERR, "\n");
}

bool setup_walk(struct cli *cli, struct err *err)
{
	static const struct flag tour = {"tour", "NAME", .setting = "provider"};
	struct answers answers = {ask_offer(cli, err)};

	if (!answers.offer)
		return false;
	if (str_eq(answers.offer->provider, "mock")) {
		*LIST_PUSH(&cli->arena, cli->given) = (struct given){&tour, "mock"};
		print(OS_STDERR, "\nNothing was saved. Any prompt plays the tour.\n\n");
		return true;
	}
	if (!ask_address(cli, &answers, err) || !ask_model(cli, &answers, err) || !ask_key(cli, &answers, err) ||
	    !save(cli, &answers, err))
		return false;
	if (!is_own_server(answers.offer))
		offer_catalogue(cli);
	return true;
}

int cmd_setup(struct cli *cli)
{
	struct settings settings;
	struct err err;

	if (!cli_settings(cli, &settings, &err))
		return cli_fail(&err);
	if (cli_has(cli, "check"))
		return setup_is_done(cli, &settings) ? EXIT_DONE
		                                     : cli_fail(&(struct err){ERR_UNAVAILABLE, "no model is chosen"});
	if (!terminal_present())
		return cli_fail(&(struct err){
		        ERR_UNASKED,
		        "setup asks on a terminal; elsewhere, use `waldo config set` and `waldo secret set`"});
	if (!setup_walk(cli, &err))
		return cli_fail(&err);
	return cli_has(cli, "tour") ? cmd_chat(cli) : EXIT_DONE;
}
