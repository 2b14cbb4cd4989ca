/* waldo mcp login. A confined waldo-fetch speaks to the servers, and no token comes here. */
#include "cli/commands/mcp_redirect.h"
#include "cli/core/command.h"
#include "cli/os/browser.h"
#include "cli/os/stdio.h"
#include "cli/os/terminal.h"
#include "cli/terminal/asker.h"
#include "cli/terminal/print.h"
#include "common/os/process.h"
#include "common/sse.h"
#include "common/store/vault.h"
#include "common/text.h"

#define PATIENCE_MINUTES 10
#define URL_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~:/?[]@!$&'()*+,;=%"

struct login {
	struct cli *cli;
	int64_t request;
	struct asker *asker;
	struct redirect redirect;
	struct sse news, pasted;
	struct reader *reader; /* from when the address is shown until stdin ends */

	bool finished;
	const char *scope; /* once it has succeeded */
	struct result result;
	struct err err;
};

static void fail(struct login *login, const struct err *err)
{
	if (!login->err.text[0])
		login->err = *err;
	conn_cancel(login->cli->client.conn, login->request);
}

static void on_interrupt(void *login)
{
	fail(login, &(struct err){ERR_CANCELLED, "interrupted"});
}

static void on_address(void *arg, const char *address)
{
	struct login *login = arg;
	OWNED(mem) char *line = xformat("%s\n", address);

	conn_request(login->cli->client.conn, MSG(input, login->request, bytes_of(line)), (struct expect){0});
}

static bool on_pasted(void *login, const struct sse_event *line, UNUSED struct err *err)
{
	on_address(login, line->data.at);
	return true;
}

/* While a question is up, the keyboard is the asker's. */
static void update_reader(void *arg)
{
	struct login *login = arg;

	if (login->reader)
		reader_want(login->reader, !login->asker || !asker_busy(login->asker));
}

static void on_stdin(void *arg, struct bytes bytes)
{
	struct login *login = arg;

	if (!bytes.n)
		sse_finish(&login->pasted, IGNORED);
	if (!bytes.n || !sse_feed(&login->pasted, bytes, IGNORED)) {
		reader_free(login->reader);
		login->reader = NULL;
	}
	update_reader(login);
}

static void open_browser(struct cli *cli, const char *url)
{
	const char *chosen = env_get(cli->env, "BROWSER");
	struct strs argv = str_empty(chosen) ? browser_program(url, cli->env, &cli->arena)
	                                     : terminal_program(chosen, url, &cli->arena);
	struct process_spec spec = {argv, .stdio = {NO_HANDLE, NO_HANDLE, NO_HANDLE}, .detached = true};

	if (argv.n && !cli_has(cli, "no-browser"))
		process_start(&spec, &(int64_t){0}, IGNORED);
}

/* The address is checked again here, since what made it has read a server's words. */
static bool send_user(struct login *login, const char *url, json_int_t port, struct err *err)
{
	if (login->reader || !(str_starts(url, "https://") || str_starts(url, "http://")) ||
	    url[strspn(url, URL_CHARACTERS)])
		return err_set(err, ERR_DENIED, "its page for logging in is no plain http or https address");
	if (port != login->redirect.port && !redirect_listen(&login->redirect, (uint16_t)port, err))
		return false;
	print(OS_STDOUT,
	      "Log in at this address:\n\n%s\n\nIf your browser is on another machine, it ends at a page that does not load. "
	      "Paste that page's address here.\n",
	      url);
	open_browser(login->cli, url);
	login->reader = reader_new(login->cli->client.loop, on_stdin, login);
	update_reader(login);
	return true;
}

static bool on_news(void *arg, const struct sse_event *line, struct err *err)
{
	struct login *login = arg;
	OWNED(json) json_t *news = json_parse(line->data, IGNORED);

	if (json_text_at(news, "error"))
		err_set(&login->err, ERR_FAILED, "%s", json_text_at(news, "error"));
	if (json_text_at(news, "note"))
		complain("%s", json_text_at(news, "note"));
	if (json_text_at(news, "scope"))
		login->scope = arena_text(&login->cli->arena, json_text_at(news, "scope"));
	return !json_text_at(news, "open") ||
	       send_user(login, json_text_at(news, "open"), json_integer_value(json_object_get(news, "port")), err);
}

static void take_event(void *arg, const struct client_event *event)
{
	struct login *login = arg;
	struct err err;

	if (event->output && !sse_feed(&login->news, event->output->data, &err))
		fail(login, &err);
	if (!event->output && login->asker) {
		asker_event(login->asker, event);
		update_reader(login);
	}
}

static void on_event(void *login, struct frame *event)
{
	event_deliver(event, take_event, login);
}

static void on_result(void *arg, struct frame *response, const struct err *err)
{
	struct login *login = arg;

	login->finished = true;
	if (response)
		MSG_READ(response->message, result, &login->result, &login->cli->arena, &login->err);
	else
		login->err = *err;
}

static void await_result(struct login *login, const char *session, bool at_terminal)
{
	static const struct asker_ops asker_ops = {on_interrupt, update_reader};
	struct cli *cli = login->cli;
	struct client *client = &cli->client;
	struct strs env = STRS(
	        arena_format(&cli->arena, "WALDO_MCP_LISTENING=http://127.0.0.1:%d/callback", login->redirect.port),
	        arena_format(&cli->arena, "WALDO_MCP_MORE_SCOPE=%s",
	                     strs_join(cli_values(cli, "scope"), " ", &cli->arena)));

	if (at_terminal) {
		login->asker = asker_new(client, NULL, NULL, &asker_ops, login);
		conn_request(client->conn, MSG(subscribe, session, .can_ask = true),
		             (struct expect){.event = on_event, .arg = login});
	}
	loop_on_signal(client->loop, OS_INTERRUPT, on_interrupt, login);
	login->request =
	        conn_request(client->conn,
	                     MSG(exec, session, .argv = STRS("login"), .env = env, .more_input = true, .streamed = true,
	                         .timeout_ms = PATIENCE_MINUTES * 60000L, .login = cli->operands.at[0]),
	                     (struct expect){on_result, on_event, login});
	while (!login->finished)
		loop_once(client->loop);
	if (login->reader)
		reader_free(login->reader);
	asker_free(login->asker);
	redirect_release(&login->redirect);
	sse_release(&login->news);
	sse_release(&login->pasted);
	client_release(client);
}

static int conclude(struct login *login)
{
	struct cli *cli = login->cli;
	OWNED(buf) struct buf done = {0};

	if (login->scope) {
		text_visible_line(&done, bytes_of(arena_format(&cli->arena, "logged in to %s%s%s", cli->operands.at[0],
		                                               *login->scope ? ", asking for " : "", login->scope)));
		print(OS_STDOUT, "%s\n", done.at);
		return EXIT_DONE;
	}
	FOR_EACH (denial, login->result.denials)
		complain("denied: %s %s; %s", cap_kind_name(denial->kind), denial->target ?: "", denial->hint ?: "");
	if (login->result.timed_out)
		err_set(&login->err, ERR_TIMEOUT, "no answer came in %d minutes", PATIENCE_MINUTES);
	else if (!login->err.text[0])
		err_set(&login->err, ERR_FAILED, "waldo-fetch ended early; `waldo doctor` may say why");
	err_context(&login->err, "cannot log in to %s", cli->operands.at[0]);
	return cli_fail(&login->err);
}

/* A first login makes the vault, and a key is otherwise fetched only for one that exists. */
static bool open_session(struct cli *cli, bool can_ask, struct session_info *session, struct err *err)
{
	struct session_open options = {.transient = true, .read_only = true, .can_ask = can_ask};
	struct settings settings;

	return cli_session_options(cli, &options, err) && cli_settings(cli, &settings, err) &&
	       (options.vault_key.n || vault_fetch_key_to_save(&settings, &cli->arena, &options.vault_key, err)) &&
	       session_start(&cli->client, &options, session, &cli->arena, err);
}

int cmd_mcp_login(struct cli *cli)
{
	struct login login = {cli, .news = {on_news, &login, .bare_lines = true},
	                      .pasted = {on_pasted, &login, .bare_lines = true}};
	bool at_terminal = terminal_present();
	struct session_info session;
	struct err err;

	if (!open_session(cli, at_terminal, &session, &err))
		return cli_fail(&err);
	login.redirect = (struct redirect){cli->client.loop, on_address, &login};
	if (!redirect_listen(&login.redirect, 0, &err))
		return cli_fail(&err);
	await_result(&login, session.id, at_terminal);
	return conclude(&login);
}
