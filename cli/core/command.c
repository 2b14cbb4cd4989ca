#include "cli/core/command.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#include "cli/core/remote.h"
#include "cli/terminal/print.h"
#include "common/text.h"

static const struct command rows[] = {
#define COMMAND(function, ...) {function, __VA_ARGS__},
#include "cli/core/commands.def"
#undef COMMAND
};

const struct command_table commands = {rows, countof(rows)};

const struct flag session_flags[] = {
        {"allow-read", "PATH", "let commands read this file or folder"},
        {"allow-write", "PATH", "let commands change this file or folder"},
        {"allow-host", "HOST[:PORT]", "let commands reach this host; '*' is the whole network"},
        {"allow-socket", "PATH", "let commands connect to this Unix socket"},
        {"allow-secret", "NAME", "give commands this secret from the vault"},
        {"allow-signal", "PID", "let commands signal this process"},
        {"read-only", NULL, "let nothing change the workspace"},
        {"sandbox", "TIER", "linux, appcontainer, or host, which isolates nothing", .setting = "sandbox"},
        {"allow-unconfined", NULL, "with --sandbox host, run commands without asking"},
        {"set", "NAME=VALUE", "override a setting"},
        {0},
};

void cli_release(struct cli *cli)
{
	client_release(&cli->client);
	arena_release(&cli->arena);
}

static const struct given *last_given(const struct cli *cli, const char *flag)
{
	const struct given *last = NULL;

	FOR_EACH (given, cli->given)
		if (str_eq(given->flag->name, flag))
			last = given;
	return last;
}

bool cli_has(const struct cli *cli, const char *flag)
{
	return last_given(cli, flag) != NULL;
}

const char *cli_value(const struct cli *cli, const char *flag)
{
	const struct given *given = last_given(cli, flag);

	return given ? given->value : NULL;
}

struct strs cli_values(struct cli *cli, const char *flag)
{
	struct strs values = {0};

	FOR_EACH (given, cli->given)
		if (str_eq(given->flag->name, flag))
			strs_add(&cli->arena, &values, given->value);
	return values;
}

bool number_parse(const char *text, int64_t max, int64_t *number)
{
	char *end;

	errno = 0;
	int64_t value = strtoll(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || errno || value > max)
		return false;
	*number = value;
	return true;
}

bool cli_number(const struct cli *cli, const char *flag, int64_t max, int64_t *number, struct err *err)
{
	const char *text = cli_value(cli, flag);

	return !text || number_parse(text, max, number) ||
	       err_set(err, ERR_INVALID, "--%s takes a whole number up to %" PRId64 ", not \"%s\"", flag, max, text);
}

struct strs cli_overrides(struct cli *cli)
{
	struct strs set = cli->command->opens_session ? cli_values(cli, "set") : (struct strs){0}, overrides = {0};

	FOR_EACH (assignment, set)
		strs_add(&cli->arena, &overrides, settings_respelled(*assignment, &cli->arena));
	FOR_EACH (given, cli->given)
		if (given->flag->setting)
			strs_add(&cli->arena, &overrides,
			         arena_format(&cli->arena, "%s=%s", given->flag->setting,
			                      given->value ? given->value : "yes"));
	return overrides;
}

bool cli_settings(struct cli *cli, struct settings *settings, struct err *err)
{
	return settings_load(settings, cli->paths.config, cli->env, cli_overrides(cli), &cli->arena, err);
}

const char *cli_workspace(struct cli *cli, struct err *err)
{
	const char *named = cli_value(cli, "workspace");

	if (cli_has(cli, "remote"))
		return cli->far_side.workspace;
	return path_resolve(NULL, named ? path_expand_home(cli->paths.home, named, &cli->arena) : ".", &cli->arena,
	                    err);
}

const char *cli_folder_to_name(struct cli *cli, const struct session_info *session)
{
	return session->remote || cli_has(cli, "workspace") ? session->workspace : NULL;
}

const char *cli_hint(struct cli *cli, const struct session_info *session, const char *command)
{
	OWNED(buf) struct buf line = {0};

	buf_puts(&line, command);
	text_place_flags(&line, session->remote, cli_folder_to_name(cli, session));
	return arena_text(&cli->arena, buf_text(&line));
}

/* The far side resolves the paths in the grants, and its link has the workspace. */
static bool prepare_remote(struct cli *cli, struct session_open *options, struct err *err)
{
	struct needs grants = options->grants;

	options->grants = (struct needs){0};
	if (!session_prepare(&cli->paths, options, &cli->arena, err))
		return false;
	options->grants = grants;
	remote_split_settings(options, &cli->arena);
	return true;
}

bool cli_session_options(struct cli *cli, struct session_open *options, struct err *err)
{
	options->env = cli->env;
	options->settings = cli_overrides(cli);
	options->grants = (struct needs){.read = cli_values(cli, "allow-read"),
	                                 .write = cli_values(cli, "allow-write"),
	                                 .hosts = cli_values(cli, "allow-host"),
	                                 .sockets = cli_values(cli, "allow-socket"),
	                                 .secrets = cli_values(cli, "allow-secret"),
	                                 .signal = cli_values(cli, "allow-signal")};
	options->read_only |= cli_has(cli, "read-only");
	options->allow_unconfined = cli_has(cli, "allow-unconfined");
	options->resume = cli_value(cli, "resume");
	options->latest = cli_has(cli, "continue");
	if (cli_has(cli, "remote"))
		return prepare_remote(cli, options, err);
	return session_prepare(&cli->paths, options, &cli->arena, err) &&
	       (options->workspace = cli_workspace(cli, err));
}

bool cli_open_session(struct cli *cli, struct session_open *options, struct session_info *session, struct err *err)
{
	return cli_session_options(cli, options, err) &&
	       session_start(&cli->client, options, session, &cli->arena, err);
}

const char *cli_flags_reminder(const struct cli *cli)
{
	struct strs choices = STRS("provider", "model", "max-cost", "max-conversation-cost");
	bool given = false;

	for (const struct flag *flag = session_flags; flag->name; flag++)
		given |= cli_has(cli, flag->name);
	FOR_EACH (flag, choices)
		given |= cli_has(cli, *flag);
	return given ? " and the flags that you gave now" : "";
}

bool cli_tell(struct cli *cli, struct message request, struct err *err)
{
	return client_ask(&cli->client, request, (struct awaited){0}, err);
}

int cli_fail(const struct err *err)
{
	complain("%s", err->text);
	return err->code == ERR_CANCELLED ? EXIT_INTERRUPTED : EXIT_FAILED;
}

int cli_misuse(const struct cli *cli, const char *fmt, ...)
{
	OWNED(buf) struct buf text = {0};

	BUF_ADD_FORMATTED(&text, fmt);
	complain("%s", buf_text(&text));
	print(OS_STDERR, "Try `waldo %s%s--help`.\n", cli->command->name, *cli->command->name ? " " : "");
	return EXIT_USAGE;
}

int cli_misuse_if(const struct cli *cli, enum err_code code, const struct err *err)
{
	return err->code == code ? cli_misuse(cli, "%s", err->text) : cli_fail(err);
}
