/* waldo-web: what `waldo serve` runs, with the same flags. */
#include "cli/arguments.h"
#include "cli/os/stdio.h"
#include "cli/os/terminal.h"
#include "cli/print.h"
#include "cli/table.h"
#include "client/client.h"
#include "common/os/file.h"
#include "web/server.h"

#define LOOPBACK "127.0.0.1"
#define USUAL_RATE 50
#define MAX_RATE 100000

struct serving {
	struct cli *cli;
	struct server server;
	const char *address, *token_file;
	int64_t port;
	struct reader *keys;
};

static void serving_release(struct serving *serving)
{
	struct server *server = &serving->server;
	struct err ignored;

	if (serving->token_file)
		file_remove(serving->token_file, &ignored);
	if (serving->keys)
		reader_free(serving->keys);
	while (server->reading)
		loop_once(server->loop);
	server_drop_followers(server);
	conn_free(server->hands);
	server_stop_listening(server);
	json_release(&server->held);
	loop_free(server->loop);
}

static bool add_origin(struct serving *serving, const char *url, struct err *err)
{
	const char *origin = origin_parse(url, &serving->cli->arena, err);

	if (origin)
		strs_add(&serving->cli->arena, &serving->server.guard.origins, origin);
	return origin != NULL;
}

static bool read_flags(struct serving *serving, struct err *err)
{
	struct cli *cli = serving->cli;
	struct guard *guard = &serving->server.guard;
	struct strs origins = cli_values(cli, "origin");

	serving->address = cli_has(cli, "listen") ? cli_value(cli, "listen") : LOOPBACK;
	guard->per_second = USUAL_RATE;
	FOR_EACH (url, origins)
		if (!add_origin(serving, *url, err))
			return false;
	return cli_number(cli, "port", UINT16_MAX, &serving->port, err) &&
	       cli_number(cli, "rate", MAX_RATE, &guard->per_second, err) &&
	       (guard->per_second || err_set(err, ERR_INVALID, "--rate is at least 1"));
}

/* Opening a session shows at once, in the terminal, a grant or a setting that hands will refuse. */
static bool try_session(struct serving *serving, struct err *err)
{
	OWNED(client) struct client client = {0};
	struct session_open *request = &serving->server.session;
	struct cli *cli = serving->cli;
	struct session_info session;

	if (!session_request(cli, request, err) || !client_connect(&client, &cli->paths, err))
		return false;
	request->can_ask = true;

	struct session_open trial = *request;

	trial.transient = true;
	if (!session_start(&client, &trial, &session, &cli->arena, err))
		return false;
	if (!session.isolated)
		complain("the %s tier isolates nothing: commands can read this server's token", session.tier);
	return true;
}

static const char *url_of(struct serving *serving, const char *host)
{
	bool bare_ipv6 = strchr(host, ':') && *host != '[';

	return arena_format(&serving->cli->arena, bare_ipv6 ? "http://[%s]:%d" : "http://%s:%d", host,
	                    (int)serving->port);
}

/* The token lies beside hands' own, where no confined process can read it. */
static bool open_doors(struct serving *serving, struct err *err)
{
	struct server *server = &serving->server;
	struct arena *arena = &serving->cli->arena;

	secret_make(&server->guard.token);
	secret_make(&server->guard.page);
	if (!server_listen(server, serving->address, &serving->port, err) ||
	    !add_origin(serving, url_of(serving, serving->address), err) ||
	    !add_origin(serving, url_of(serving, "localhost"), err))
		return false;
	serving->token_file = arena_format(arena, "%s/web-%d.token", server->paths->run, (int)serving->port);
	return file_replace_unsynced(serving->token_file, bytes_of(server->guard.token.text), err);
}

static void on_typed(void *arg, struct bytes typed)
{
	struct serving *serving = arg;

	if (!typed.n)
		return;

	OWNED(mem) char *link = server_new_link(&serving->server);

	print(OS_STDOUT, "  %s\n", link);
	reader_want(serving->keys, true);
}

static void announce(struct serving *serving)
{
	struct server *server = &serving->server;
	OWNED(mem) char *link = server_new_link(server);
	const char *url = url_of(serving, serving->address);
	struct arena *arena = &serving->cli->arena;

	if (!str_starts(serving->address, "127.") && !strs_has(STRS("::1", "[::1]"), serving->address))
		complain("%s is not the loopback, and there is no TLS: the network can read the token",
		         serving->address);
	if (cli_has(serving->cli, "json")) {
		OWNED(json)
		json_t *json = json_pack("{ssssso}", "url", url, "link", link, "token_file",
		                         json_of_text(serving->token_file));

		print_json(json);
		return;
	}
	if (terminal_present() && handle_is_terminal(os_stdio(OS_STDIN))) {
		serving->keys = reader_new(server->loop, on_typed, serving);
		reader_want(serving->keys, true);
	}
	print(OS_STDOUT, "Serving %s. This link works once%s:\n\n  %s\n\nThe API is at %s/v1/, and its token in %s\n",
	      text_cell(arena, server->session.workspace), serving->keys ? ", and Enter prints another" : "", link, url,
	      text_cell(arena, serving->token_file));
}

static void on_signal(void *loop)
{
	loop_stop(loop);
}

static int serve(struct cli *cli)
{
	OWNED(serving)
	struct serving serving = {cli, {loop_new(), &cli->paths, &cli->arena, .held = xchecked(json_array())}};
	struct loop *loop = serving.server.loop;
	struct err err;

	if (!read_flags(&serving, &err) || !try_session(&serving, &err) || !open_doors(&serving, &err))
		return err.code == ERR_INVALID ? cli_misuse(cli, "%s", err.text) : session_fail(cli, &err);
	loop_on_signal(loop, OS_INTERRUPT, on_signal, loop);
	loop_on_signal(loop, OS_TERMINATE, on_signal, loop);
	announce(&serving);
	loop_run(loop);
	return EXIT_DONE;
}

int main(int argc, char **argv)
{
	struct strs given = os_init(argc, argv), words = {0};
	OWNED(cli) struct cli cli = {.env = os_environment()};
	struct err err;

	strs_add(&cli.arena, &words, "serve");
	for (size_t i = 1; i < given.n; i++)
		strs_add(&cli.arena, &words, given.at[i]);
	if (!arguments_parse(&cli, words, &err))
		return cli_misuse(&cli, "%s", err.text);
	if (!paths_find(&cli.paths, cli.env, &cli.arena, &err))
		return cli_fail(&err);
	return serve(&cli);
}
