#include "cli/chat/setup.h"

#include <ctype.h>

#include "cli/config_file.h"
#include "cli/print.h"
#include "cli/prompt.h"
#include "cli/records/secret.h"
#include "cli/table.h"

#define SERVER_KEY "WALDO_API_KEY"

static const struct offer {
	const char *label, *provider, *base_url, *key_variable;
	bool own_server; /* its address is asked for, and a key is optional */
	bool needs_model;
} offers[] = {
        {"Anthropic", "anthropic", NULL, "ANTHROPIC_API_KEY"},
        {"OpenAI", "openai-responses", NULL, "OPENAI_API_KEY"},
        {"Google Gemini", "gemini", NULL, "GEMINI_API_KEY"},
        {"OpenRouter", "openai", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"},
        {"Ollama", "ollama", "http://localhost:11434", .own_server = true, .needs_model = true},
        {"llama.cpp, vLLM, LM Studio or another compatible server", NULL, "http://localhost:8080/v1", SERVER_KEY, true},
        {"None yet: take a scripted tour", "mock"},
};

struct answers {
	const struct offer *offer;
	const char *base_url, *model, *key;
};

/* The names that hands chooses a provider by. */
static bool has_key(struct strs env, struct secret_list secrets)
{
	struct strs names = STRS("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY",
	                         "OPENROUTER_API_KEY", "OLLAMA_API_KEY");

	FOR_EACH (name, names)
		if (!str_empty(env_get(env, *name)) || vault_find(secrets, *name))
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
	OWNED(buf) struct buf line = {0};

	if (!(hidden ? prompt_hidden : prompt_line)(question, &line, err))
		return false;
	while (line.n && isspace((unsigned char)line.at[line.n - 1]))
		buf_truncate(&line, line.n - 1);
	if (line.n)
		*answer = arena_text(&cli->arena, line.at + strspn(line.at, " \t"));
	return true;
}

static const struct offer *ask_offer(struct cli *cli, struct err *err)
{
	const struct palette *palette = palette_for(OS_STDERR);
	const char *question = arena_format(&cli->arena, "Choose 1 to %zu: ", countof(offers));
	int64_t number = 0;

	print(OS_STDERR, "%sWhich model should waldo use?%s\n\n", palette->bold, palette->reset);
	for (size_t i = 0; i < countof(offers); i++)
		print(OS_STDERR, "  %s%zu%s  %s\n", palette->cyan, i + 1, palette->reset, offers[i].label);
	print(OS_STDERR, "\n");
	for (const char *answer = ""; !number_parse(answer, countof(offers), &number) || !number;)
		if (!ask(cli, question, false, &answer, err))
			return NULL;
	return &offers[number - 1];
}

static bool ask_address(struct cli *cli, struct answers *answers, struct err *err)
{
	const char *usual = answers->offer->base_url;

	while (answers->offer->own_server) {
		if (!ask(cli, arena_format(&cli->arena, "The server's address [%s]: ", usual), false,
		         &answers->base_url, err))
			return false;
		if (str_starts(answers->base_url, "http://") || str_starts(answers->base_url, "https://"))
			break;
		print(OS_STDERR, "It starts with http:// or https://.\n");
		answers->base_url = usual;
	}
	return true;
}

static bool ask_model(struct cli *cli, struct answers *answers, struct err *err)
{
	bool needed = answers->offer->needs_model;

	do
		if (!ask(cli, needed ? "The model's name, from `ollama list`: " : "The model's name [its default]: ",
		         false, &answers->model, err))
			return false;
	while (needed && !answers->model);
	return true;
}

static bool ask_key(struct cli *cli, struct answers *answers, struct err *err)
{
	const struct offer *offer = answers->offer;

	if (!offer->key_variable)
		return true;

	bool in_environment = !str_empty(env_get(cli->env, offer->key_variable));
	const char *otherwise = in_environment      ? arena_format(&cli->arena, " [%s]", offer->key_variable)
	                        : offer->own_server ? " [none]"
	                                            : "";

	do
		if (!ask(cli, arena_format(&cli->arena, "Its API key, which is not shown%s: ", otherwise), true,
		         &answers->key, err))
			return false;
	while (!answers->key && !*otherwise);
	return true;
}

static bool save(struct cli *cli, const struct answers *answers, struct err *err)
{
	const struct offer *offer = answers->offer;
	bool names_key =
	        str_eq(offer->key_variable, SERVER_KEY) && (answers->key || !str_empty(env_get(cli->env, SERVER_KEY)));
	const struct config_change changes[] = {{"provider", offer->provider},
	                                        {"base_url", answers->base_url},
	                                        {"model", answers->model},
	                                        {"key_variable", names_key ? SERVER_KEY : NULL}};
	struct secret key = {offer->key_variable, answers->key};
	bool replaced;

	if ((answers->key && !secret_store(cli, &key, &replaced, err)) ||
	    !config_save(&cli->paths, changes, countof(changes), err))
		return false;
	print(OS_STDERR,
	      "\nSaved in %s%s.\n`waldo setup` chooses again, and `waldo doctor` checks that the model answers.\n\n",
	      text_cell(&cli->arena, cli->paths.config), answers->key ? "; the key is in the encrypted vault" : "");
	return true;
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
	answers.base_url = answers.offer->base_url;
	return ask_address(cli, &answers, err) && ask_model(cli, &answers, err) && ask_key(cli, &answers, err) &&
	       save(cli, &answers, err);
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
	if (!prompt_possible())
		return cli_fail(&(struct err){
		        ERR_UNASKED,
		        "setup asks on a terminal; elsewhere, use `waldo config set` and `waldo secret set`"});
	if (!setup_walk(cli, &err))
		return cli_fail(&err);
	return cli_has(cli, "tour") ? cmd_chat(cli) : EXIT_DONE;
}
