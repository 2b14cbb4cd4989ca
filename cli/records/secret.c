/* waldo secret. */
#include "cli/records/secret.h"

#include <ctype.h>

#include "cli/terminal/print.h"
#include "cli/terminal/prompt.h"
#include "cli/terminal/table.h"
#include "common/json.h"
#include "common/text.h"
#include "rules/host.h"

#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
#define NAME_MAX_LENGTH 128

/* The vault, locked for a change. */
struct opened {
	os_handle lock;
	struct bytes key;
	struct secret_list secrets;
};

static void opened_release(struct opened *vault)
{
	handle_release(&vault->lock);
}

static bool open_vault(struct cli *cli, struct opened *vault, struct err *err)
{
	struct settings settings;

	return cli_settings(cli, &settings, err) && vault_fetch_key_to_save(&settings, &cli->arena, &vault->key, err) &&
	       vault_lock(&cli->paths, &vault->lock, err) &&
	       vault_load_all(&cli->paths, vault->key, &cli->arena, &vault->secrets, err);
}

bool secret_store(struct cli *cli, struct secret *secret, bool *replaced, struct err *err)
{
	OWNED(opened) struct opened vault = {NO_HANDLE};

	if (!open_vault(cli, &vault, err))
		return false;

	struct secret *old = (struct secret *)vault_find(vault.secrets, secret->name);

	*replaced = old != NULL;
	if (old && !secret->hosts.n)
		secret->hosts = old->hosts;
	*(old ? old : LIST_PUSH(&cli->arena, vault.secrets)) = *secret;
	return vault_save(&cli->paths, vault.key, vault.secrets, err);
}

static bool is_name(const char *name)
{
	size_t n = strspn(name, ALPHANUMERIC "_");

	return n && n <= NAME_MAX_LENGTH && !name[n] && !isdigit((unsigned char)*name);
}

static const char *read_value(struct cli *cli, const char *name, struct err *err)
{
	const char *value =
	        handle_is_terminal(os_stdio(OS_STDIN))
	                ? prompt_line(arena_format(&cli->arena, "Value of %s: ", name), true, &cli->arena, err)
	                : prompt_piped(VAULT_MAX_VALUE, &cli->arena, err);

	if (!value || *value)
		return value;
	err_set(err, ERR_INVALID, "the value is empty; type it, or pipe it in");
	return NULL;
}

static const char *hosts_text(struct cli *cli, struct strs hosts)
{
	return hosts.n ? text_cell(&cli->arena, strs_join(hosts, ", ", &cli->arena)) : "no host";
}

int cmd_secret_set(struct cli *cli)
{
	struct secret given = {cli->operands.at[0], .hosts = cli_values(cli, "host")};
	bool replaced;
	struct err err;

	/* Neither message repeats an argument, which may be the value. */
	if (cli->operands.n > 1 || strchr(given.name, '='))
		return cli_misuse(
		        cli, "the value is never an argument, where other processes see it; type it or pipe it in");
	if (!is_name(given.name))
		return cli_misuse(cli, "a secret's name is an environment variable's, such as GH_TOKEN");
	FOR_EACH (host, given.hosts)
		if (!str_eq(*host, "*") && !host_parse(bytes_of(*host), &(struct host){0}, &err))
			return cli_misuse(
			        cli, "--host takes a name and perhaps a port, such as github.com or db.example:5432");
	if (!(given.value = read_value(cli, given.name, &err)) || !secret_store(cli, &given, &replaced, &err))
		return cli_fail(&err);
	print(OS_STDOUT, "%s %s; a command that holds it may reach %s\n", replaced ? "replaced" : "stored", given.name,
	      hosts_text(cli, given.hosts));
	if (strlen(given.value) < SECRET_MASKED_FROM)
		complain("a value this short cannot be told from ordinary text, and will not be masked");
	return EXIT_DONE;
}

static bool unknown_secret(struct cli *cli, struct secret_list secrets, const char *name, struct err *err)
{
	struct strs names = {0};

	FOR_EACH (secret, secrets)
		if (!vault_is_login(secret))
			strs_add(&cli->arena, &names, secret->name);

	const char *meant = text_closest(name, names);

	if (meant)
		return err_set(err, ERR_NOT_FOUND, "the vault has no secret %s; did you mean %s?", name, meant);
	return err_set(err, ERR_NOT_FOUND, "the vault has no secret %s; see `waldo secret list`", name);
}

static bool remove_secrets(struct cli *cli, struct err *err)
{
	OWNED(opened) struct opened vault = {NO_HANDLE};
	struct secret_list kept = {0};

	if (!open_vault(cli, &vault, err))
		return false;
	FOR_EACH (name, cli->operands)
		if (!vault_find(vault.secrets, *name))
			return unknown_secret(cli, vault.secrets, *name, err);
	FOR_EACH (secret, vault.secrets)
		if (!strs_has(cli->operands, secret->name))
			*LIST_PUSH(&cli->arena, kept) = *secret;
	return vault_save(&cli->paths, vault.key, kept, err);
}

bool secret_forget_logins(struct cli *cli, const char *server, struct err *err)
{
	OWNED(opened) struct opened vault = {NO_HANDLE};
	const char *any_address = arena_format(&cli->arena, VAULT_LOGIN, server, "");
	struct secret_list kept = {0};

	if (!open_vault(cli, &vault, err))
		return false;
	FOR_EACH (secret, vault.secrets)
		if (!str_starts(secret->name, any_address))
			*LIST_PUSH(&cli->arena, kept) = *secret;
	return kept.n < vault.secrets.n ? vault_save(&cli->paths, vault.key, kept, err)
	                                : err_set(err, ERR_NOT_FOUND, "you are not logged in to %s", server);
}

int cmd_secret_rm(struct cli *cli)
{
	struct err err;

	if (!remove_secrets(cli, &err))
		return cli_fail(&err);
	FOR_EACH (name, cli->operands)
		print(OS_STDOUT, "removed %s\n", *name);
	return EXIT_DONE;
}

static void print_as_json(struct secret_list secrets)
{
	json_t *list = json_array();

	FOR_EACH (secret, secrets) {
		json_t *hosts = json_array();

		FOR_EACH (host, secret->hosts)
			json_array_append_new(hosts, json_of_text(*host));
		json_array_append_new(list, json_pack("{soso}", "name", json_of_text(secret->name), "hosts", hosts));
	}
	print_json(json_pack("{so}", "secrets", list));
}

static void print_as_table(struct cli *cli, struct secret_list secrets)
{
	OWNED(buf) struct buf table = {0};
	struct strs cells = {0};

	table_row(&cli->arena, &cells, STRS("NAME", "GOES WITH"));
	FOR_EACH (secret, secrets)
		table_row(&cli->arena, &cells, STRS(secret->name, hosts_text(cli, secret->hosts)));
	text_table(&table, cells, 2, palette_for(OS_STDOUT));
	print_bytes(OS_STDOUT, buf_bytes(&table));
}

int cmd_secret_list(struct cli *cli)
{
	struct settings settings;
	struct secret_list secrets;
	struct bytes key;
	struct err err;

	if (!cli_settings(cli, &settings, &err) || !vault_fetch_key(&cli->paths, &settings, &cli->arena, &key, &err) ||
	    !vault_load(&cli->paths, key, &cli->arena, &secrets, &err))
		return cli_fail(&err);
	if (cli_has(cli, "json"))
		print_as_json(secrets);
	else if (secrets.n)
		print_as_table(cli, secrets);
	else
		complain("the vault is empty; add to it with `waldo secret set NAME`");
	return EXIT_DONE;
}
