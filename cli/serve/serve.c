/* waldo serve. The server is waldo-web, which is confined; this does for it what takes the terminal or the user's
 * rights, and never sees HTTP. */
#include "cli/core/command.h"
#include "cli/os/stdio.h"
#include "cli/os/terminal.h"
#include "cli/terminal/print.h"
#include "cli/terminal/table.h"
#include "client/audit.h"
#include "common/os/file.h"
#include "common/os/ipc.h"
#include "common/os/process.h"

#define USUAL_RATE 50
#define MAX_RATE 100000
#define MAX_READERS 4

struct serving {
	struct cli *cli;
	struct loop *loop;
	struct conn *server;
	int64_t pid;
	const char *token_file;
	struct reader *keys;
	int readers;
};

/* Reading the audit log takes as long as it is, so that is done on a thread. */
struct reading {
	struct serving *serving;
	struct call *call;
	struct web_audit request;
	json_t *result; /* NULL on failure */
	struct err err;
};

/* A line that is no record is left to verification. */
static void take_record(void *arg, struct bytes line)
{
	struct reading *reading = arg;
	bool fits = (reading->request.max_bytes -= (int64_t)line.n) >= 0;
	OWNED(json) json_t *record = fits ? json_parse(line, IGNORED) : NULL;

	if (json_is_object(record))
		json_array_append(json_object_get(reading->result, "records"), record);
	json_object_set_new(reading->result, "cut", json_boolean(!fits));
}

static void read_audit(void *arg)
{
	struct reading *reading = arg;
	const struct paths *paths = &reading->serving->cli->paths;

	if (reading->request.verify) {
		struct audit_verdict verdict = audit_judge(paths);

		reading->result = audit_verdict_json(&verdict);
		return;
	}
	reading->result = xchecked(json_pack("{s[]sb}", "records", "cut", false));
	if (!audit_last(paths, reading->request.session, reading->request.limit ?: AUDIT_USUAL_LIMIT, take_record,
	                reading, &reading->err))
		json_release(&reading->result);
}

static void on_audit_read(void *arg)
{
	struct reading *reading = arg;
	OWNED(json) json_t *result = reading->result;
	OWNED(mem) char *text = result ? xchecked(json_dumps(result, JSON_COMPACT)) : NULL;

	reading->serving->readers--;
	if (text)
		call_reply(reading->call, MSG(web_text, text));
	else
		call_fail(reading->call, &reading->err);
}

static void on_audit(struct serving *serving, struct call *call)
{
	struct reading *reading = arena_alloc(&call->arena, sizeof(*reading));

	*reading = (struct reading){serving, call};
	if (serving->readers == MAX_READERS) {
		call_refuse(call, ERR_LIMIT, "the audit log has too many readers; try again");
	} else if (CALL_READ(call, web_audit, &reading->request)) {
		serving->readers++;
		loop_offload(serving->loop, read_audit, on_audit_read, reading);
	}
}

/* The client waits on a loop of its own, so it may be used in a callback. */
static void on_dial(const struct paths *paths, struct call *call)
{
	OWNED(client) struct client starter = {paths};
	OWNED(buf) struct buf token = {0};
	os_handle channel;
	struct err err;

	if (client_dial(paths, &channel, &token, &err) ||
	    (client_connect(&starter, &err) && client_dial(paths, &channel, &token, &err))) {
		conn_attach(call->conn, channel);
		call_reply(call, MSG(web_door, buf_text(&token), paths->control));
	} else {
		call_fail(call, &err);
	}
}

static void on_request(void *arg, struct call *call)
{
	struct serving *serving = arg;

	if (MSG_IS(call->frame.message, web_dial))
		on_dial(&serving->cli->paths, call);
	else
		on_audit(serving, call);
}

static void stop(void *serving)
{
	loop_stop(((struct serving *)serving)->loop);
}

static void on_closed(void *serving, UNUSED const struct err *why)
{
	stop(serving);
}

static void on_link(void *arg, struct frame *response, UNUSED const struct err *failure)
{
	struct serving *serving = arg;
	struct arena *arena = &serving->cli->arena;
	struct web_text link;

	if (response && MSG_READ(response->message, web_text, &link, arena, IGNORED)) {
		print(OS_STDOUT, "  %s\n", text_cell(arena, link.text));
		reader_want(serving->keys, true);
	}
}

static void on_typed(void *arg, struct bytes typed)
{
	if (typed.n)
		conn_request(((struct serving *)arg)->server, MSG(web_link),
		             (struct expect){.done = on_link, .arg = arg});
}

/* Opening a session shows at once, in the terminal, a grant or a setting that hands will refuse. */
static bool read_flags(struct cli *cli, struct web_start *start, struct err *err)
{
	struct session_info session;

	*start = (struct web_start){{.can_ask = true, .transient = true},
	                            .address = cli_value(cli, "listen") ?: "127.0.0.1",
	                            .origins = cli_values(cli, "origin"),
	                            .rate = USUAL_RATE};
	if (!cli_number(cli, "port", UINT16_MAX, &start->port, err) ||
	    !cli_number(cli, "rate", MAX_RATE, &start->rate, err) ||
	    !(start->rate || err_set(err, ERR_INVALID, "--rate is at least 1")) ||
	    !cli_open_session(cli, &start->session, &session, err))
		return false;
	client_release(&cli->client);
	start->session.transient = false;
	if (!session.isolated)
		complain("the %s tier isolates nothing: commands can read this server's token", session.tier);
	return true;
}

/* The server gets none of this process's standard streams, which may be the terminal. */
static bool start_server(struct serving *serving, struct err *err)
{
	static const struct conn_ops ops = {.request = on_request, .closed = on_closed};
	struct cli *cli = serving->cli;
	OWNED(handle) os_handle theirs = NO_HANDLE, log = NO_HANDLE;
	os_handle ends[2];

	if (!ipc_pair(ends, err))
		return false;
	theirs = ends[1];
	serving->server = conn_new(serving->loop, ends[0], &ops, serving);
	file_open(cli->paths.log, FILE_APPEND, &log, IGNORED);
	return process_start(&(struct process_spec){STRS(paths_program(&cli->paths, "waldo-web", &cli->arena)),
	                                            .stdio = {theirs, NO_HANDLE, log}},
	                     &serving->pid, err);
}

/* The token lies beside hands' own, where no confined process can read it. */
static bool announce(struct serving *serving, const struct web_start *start, const struct web_ready *ready,
                     struct err *err)
{
	struct cli *cli = serving->cli;

	serving->token_file = arena_format(&cli->arena, "%s/web-%d.token", cli->paths.run, (int)ready->port);
	if (!file_replace_unsynced(serving->token_file, bytes_of(ready->token), err))
		return false;
	if (!str_starts(start->address, "127.") && !strs_has(STRS("::1", "[::1]"), start->address))
		complain("%s is not the loopback, and there is no TLS: the network can read the token", start->address);
	if (cli_has(cli, "json")) {
		print_json(json_pack("{ssssso}", "url", ready->url, "link", ready->link, "token_file",
		                     json_of_text(serving->token_file)));
		return true;
	}
	if (terminal_present() && handle_is_terminal(os_stdio(OS_STDIN))) {
		serving->keys = reader_new(serving->loop, on_typed, serving);
		reader_want(serving->keys, true);
	}
	print(OS_STDOUT,
	      "Serving %s and your other workspaces. This link works once%s:\n\n  %s\n\nThe API is at %s/v1/, and its token in %s\n",
	      text_cell(&cli->arena, start->session.workspace), serving->keys ? ", and Enter prints another" : "",
	      ready->link, ready->url, text_cell(&cli->arena, serving->token_file));
	return true;
}

/* Returns the server's exit status. */
static int wind_up(struct serving *serving)
{
	if (serving->token_file)
		file_remove(serving->token_file, IGNORED);
	reader_free(serving->keys);
	conn_free(serving->server);
	while (serving->readers)
		loop_once(serving->loop);

	int status = serving->pid ? process_wait(serving->pid, true) : 0;

	loop_free(serving->loop);
	return status;
}

int cmd_serve(struct cli *cli)
{
	struct serving serving = {cli, loop_new()};
	struct web_start start;
	struct web_ready ready;
	struct err err;
	bool started = read_flags(cli, &start, &err) && start_server(&serving, &err) &&
	               CONN_CALL(serving.server, MSG_OF(web_start, &start), web_ready, &ready, &cli->arena, &err);

	loop_on_signal(serving.loop, OS_INTERRUPT, stop, &serving);
	loop_on_signal(serving.loop, OS_TERMINATE, stop, &serving);
	started = started && announce(&serving, &start, &ready, &err);
	if (started)
		loop_run(serving.loop);

	int status = wind_up(&serving);

	if (status)
		err_set(&err, ERR_FAILED, "waldo-web ended with status %d; see %s", status, cli->paths.log);
	if (started && !status)
		return EXIT_DONE;
	return cli_misuse_if(cli, err.code == ERR_GRANT ? ERR_GRANT : ERR_INVALID, &err);
}
