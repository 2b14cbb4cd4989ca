/* waldo mcp add, remove and logout. */
#include "cli/commands/mcp_edit.h"
#include "cli/core/command.h"
#include "cli/records/secret.h"
#include "cli/terminal/print.h"
#include "common/os/encoding.h"
#include "common/os/file.h"
#include "rules/host.h"
#include "rules/lists.h"
#include "rules/secrets.h"
#include "rules/servers.h"

#define HEADER_NAME_CHARACTERS SERVER_NAME_CHARACTERS "."

static const char *users_list(struct cli *cli)
{
	return path_join(cli->paths.config_dir, "mcp.json", &cli->arena);
}

/* With no entry, the server is removed. */
static bool change(struct cli *cli, const char *name, const json_t *entry, struct err *err)
{
	OWNED(handle) os_handle lock = NO_HANDLE;
	OWNED(buf) struct buf saved = {0}, text = {0};
	const char *file = path_resolve(NULL, users_list(cli), &cli->arena, err); /* it may be a link into dotfiles */

	if (!file || !folder_make(cli->paths.config_dir, err) || !folder_make(cli->paths.state, err) ||
	    !file_lock(path_join(cli->paths.state, "config.lock", &cli->arena), true, &lock, err) ||
	    (!file_read(file, SERVERS_FILE_MAX_BYTES, &saved, err) && err->code != ERR_NOT_FOUND))
		return false;

	struct encoding encoding = encoding_of(buf_bytes(&saved));

	encoding_decode_file(buf_bytes(&saved), &text);
	if (!(entry ? servers_add(&text, name, entry, err) : servers_remove(&text, name, err)))
		return err_context(err, "%s", file);
	buf_truncate(&saved, encoding.bom);
	encoding_encode(encoding.charset, buf_bytes(&text), &saved);
	return file_replace(file, buf_bytes(&saved), err);
}

static void set_in(json_t *entry, const char *member, const char *name, json_t *value)
{
	if (!json_object_get(entry, member))
		json_object_set_new(entry, member, json_object());
	json_object_set_new(json_object_get(entry, member), name, value);
}

/* No error quotes a value, which may be a key. */
static bool add_pairs(struct cli *cli, json_t *entry, bool is_url, struct err *err)
{
	struct strs pairs = cli_values(cli, is_url ? "header" : "env");

	if (cli_has(cli, is_url ? "env" : "header"))
		return err_set(err, ERR_INVALID, "--env goes with a command, and --header with a URL");
	FOR_EACH (pair, pairs) {
		const char *name = arena_copy(&cli->arena, *pair, strspn(*pair, HEADER_NAME_CHARACTERS));
		const char *rest = *pair + strlen(name);

		if (is_url && (!*name || *rest != ':' || strpbrk(rest, "\r\n")))
			return err_set(err, ERR_INVALID, "expected --header 'NAME: VALUE', on one line");
		if (!is_url && (!*name || (*rest && *rest != '=')))
			return err_set(err, ERR_INVALID, "expected --env NAME=VALUE, or --env NAME");
		rest = *rest ? rest + 1 + (is_url ? strspn(rest + 1, " ") : 0)
		             : arena_format(&cli->arena, "${%s}", name);
		set_in(entry, is_url ? "headers" : "env", name, json_string(rest));
	}
	return true;
}

static const char *whole_path(struct cli *cli, const char *path, struct err *err)
{
	return path_resolve(NULL, path_expand_home(cli->paths.home, path, &cli->arena), &cli->arena, err);
}

static bool add_needs(struct cli *cli, json_t *entry, struct err *err)
{
	static const struct {
		const char *flag, *member;
		bool is_path;
	} needs[] = {{"allow-read", "read", true}, {"allow-write", "write", true}, {"allow-host", "hosts"}};

	for (size_t i = 0; i < countof(needs); i++) {
		OWNED(json) json_t *targets = json_array();
		struct strs given = cli_values(cli, needs[i].flag);

		FOR_EACH (each, given) {
			const char *target = needs[i].is_path ? whole_path(cli, *each, err)
			                                      : host_canonical(*each, &cli->arena, err);

			if (!target)
				return err_context(err, "--%s", needs[i].flag);
			json_array_append_new(targets, json_of_text(target));
		}
		if (given.n)
			set_in(entry, "needs", needs[i].member, json_incref(targets));
	}
	return true;
}

/* A server does not start in this folder, so ./program is made whole. Its links stay, as a virtual environment needs.
 */
static bool add_command(struct cli *cli, struct strs words, json_t *entry, struct err *err)
{
	const char *program = words.at[0], *here = path_resolve(NULL, ".", &cli->arena, err);
	json_t *args = json_array();

	if (here && strchr(program, '/') && !path_is_absolute(program) && !strchr("~$", *program))
		program = path_join(here, program + (str_starts(program, "./") ? 2 : 0), &cli->arena);
	json_object_set_new(entry, "command", json_of_text(program));
	json_object_set_new(entry, "args", args);
	for (size_t i = 1; i < words.n; i++)
		json_array_append_new(args, json_string(words.at[i]));
	return here && (*program || err_set(err, ERR_INVALID, "the command is empty"));
}

static bool is_text(const struct cli *cli, struct err *err)
{
	bool valid = true;

	FOR_EACH (word, cli->operands)
		valid &= text_valid(bytes_of(*word));
	FOR_EACH (given, cli->given)
		valid &= text_valid(bytes_of(given->value));
	return valid || err_set(err, ERR_INVALID, "mcp.json holds only UTF-8 text");
}

static bool describe(struct cli *cli, json_t *entry, struct err *err)
{
	struct strs words = {cli->operands.at + 1, cli->operands.n - 1};
	const char *name = cli->operands.at[0], *first = words.at[0];
	bool is_url = str_starts(first + strcspn(first, ": "), "://");

	if (!*name || strstr(name, "://"))
		return err_set(err, ERR_INVALID, "the server's name comes first");
	if (is_url && words.n > 1)
		return err_set(err, ERR_INVALID, "a URL takes no arguments");
	if (is_url && !strstr(first, "${") && !host_of_url(first, &cli->arena, err))
		return false;
	if (is_url)
		json_object_update_new(entry, json_pack("{ss so}", "type", "http", "url", json_of_text(first)));
	return is_text(cli, err) && (is_url || add_command(cli, words, entry, err)) &&
	       add_pairs(cli, entry, is_url, err) && add_needs(cli, entry, err);
}

static void advise(struct cli *cli, const json_t *entry)
{
	struct secret_signs signs = secret_signs(&cli->arena);
	const json_t *pairs = json_object_get(entry, "env") ?: json_object_get(entry, "headers");

	EACH_MEMBER (name, value, pairs)
		if (!strstr(json_string_value(value), "${") &&
		    (looks_secret(&signs, bytes_of(name), json_string_value(value)) ||
		     member_is(name, "authorization")))
			complain(
			        "%s looks secret, and is now in the file and perhaps in your shell's history; it is safer to "
			        "run `waldo secret set NAME`, and write ${NAME} in its place",
			        name);
	for (size_t i = 1; i < cli->operands.n; i++) {
		const char *word = cli->operands.at[i], *value = strchr(word, '=') ? strchr(word, '=') + 1 : word;

		if (begins_as_token(&signs, bytes_of(value)) || credential_in(&signs, word).at)
			complain(
			        "other users can read a server's command line or URL; give its key with --env or --header");
		else if (i > 1 && !path_is_absolute(word) && file_info(word).kind != FILE_MISSING)
			complain("the server does not start in this folder; if \"%s\" is a path, give the whole of it",
			         word);
	}
}

int cmd_mcp_add(struct cli *cli)
{
	OWNED(json) json_t *entry = json_object();
	struct err err;

	if (!describe(cli, entry, &err))
		return cli_misuse(cli, "%s", err.text);
	if (!change(cli, cli->operands.at[0], entry, &err))
		return cli_fail(&err);
	complain("added to %s; `waldo mcp list` tries it", users_list(cli));
	advise(cli, entry);
	return EXIT_DONE;
}

int cmd_mcp_remove(struct cli *cli)
{
	struct err err;

	if (!change(cli, cli->operands.at[0], NULL, &err))
		return cli_fail(&err);
	complain("removed from %s", users_list(cli));
	return EXIT_DONE;
}

/* One that is no longer listed is taken to have had the list to itself. */
static const char *identifier_of(struct cli *cli, const char *name)
{
	OWNED(buf) struct buf saved = {0}, text = {0}, alone = {0};
	OWNED(json) json_t *list = json_pack("{s{s{}}}", "mcpServers", name);

	file_read(users_list(cli), SERVERS_FILE_MAX_BYTES, &saved, IGNORED);
	encoding_decode_file(buf_bytes(&saved), &text);
	json_append(&alone, list);
	return servers_identifier(buf_bytes(&text), name, &cli->arena)
	               ?: servers_identifier(buf_bytes(&alone), name, &cli->arena);
}

int cmd_mcp_logout(struct cli *cli)
{
	const char *identifier = identifier_of(cli, cli->operands.at[0]);
	struct err err;

	if (!identifier)
		return cli_misuse(cli, "that is no server's name");
	if (!secret_forget_logins(cli, identifier, &err))
		return cli_fail(&err);
	print(OS_STDOUT, "logged out of %s\n", identifier);
	return EXIT_DONE;
}
