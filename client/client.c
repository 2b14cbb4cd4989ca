#include "client/client.h"

#include <stdio.h>

#include "common/os/file.h"
#include "common/os/ipc.h"
#include "common/os/process.h"
#include "common/store/vault.h"

#define PATIENCE_MS 30000
#define RETRY_US 2000
#define RESTART_MS 200 /* how long the holder of the lock gets to listen, before another is started */

static void on_drained(void *arg)
{
	struct client *client = arg;

	if (client->drained)
		client->drained(client->arg);
}

static void on_closed(void *arg, UNUSED const struct err *why)
{
	((struct client *)arg)->closed = true;
}

static void disconnect(struct client *client)
{
	conn_free(client->conn);
	client->conn = NULL;
	client->closed = false;
}

void client_release(struct client *client)
{
	disconnect(client);
	loop_free(client->loop);
	client->loop = NULL;
}

struct greeting {
	struct client *client;
	struct err *err;
	bool answered, welcomed;
};

static void on_welcome(void *arg, struct frame *response, const struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct greeting *greeting = arg;
	struct client *client = greeting->client;
	struct welcome welcome;

	greeting->answered = true;
	if (!response) {
		*greeting->err = *err;
	} else if (MSG_READ(response->message, welcome, &welcome, &arena, greeting->err)) {
		greeting->welcomed = true;
		client->hands_pid = welcome.pid;
		snprintf(client->release, sizeof(client->release), "%s", welcome.release ? welcome.release : "");
	}
}

/* Hands writes the token before it listens, so one that is read after connecting is not an earlier pair's. */
static bool greet(struct client *client, const struct paths *paths, struct err *err)
{
	OWNED(buf) struct buf token = {0};
	struct greeting greeting = {client, err};

	if (!file_read(paths->token, KIB, &token, err))
		return false;
	buf_truncate(&token, strcspn(buf_text(&token), "\r\n"));
	conn_request(client->conn, MSG(hello, PROTOCOL_VERSION, buf_text(&token)),
	             (struct expect){.done = on_welcome, .arg = &greeting, .deadline_ms = PATIENCE_MS});
	while (!greeting.answered)
		loop_once(client->loop);
	return greeting.welcomed;
}

bool client_find(struct client *client, const struct paths *paths, struct err *err)
{
	static const struct conn_ops ops = {.drained = on_drained, .closed = on_closed};
	os_handle channel;

	disconnect(client);
	if (!ipc_connect(paths->control, &channel, err))
		return false;
	if (!client->loop)
		client->loop = loop_new();
	client->conn = conn_new(client->loop, channel, &ops, client);
	if (greet(client, paths, err))
		return true;
	disconnect(client);

	/* A pair on its way out. */
	if (err->code == ERR_CLOSED || err->code == ERR_NOT_FOUND)
		err->code = ERR_UNAVAILABLE;
	return err_context(err, "waldo-hands did not greet this client (see %s)", paths->log);
}

/* Hands starts in another folder, where a relative WALDO_HOME would mean something else. */
static struct strs service_environment(const struct paths *paths, struct arena *arena)
{
	struct strs own = os_environment(), env = {0};

	FOR_EACH (entry, own) {
		bool moved = str_starts(*entry, "WALDO_HOME=") && !str_eq(*entry, "WALDO_HOME=");

		strs_add(arena, &env, moved ? arena_format(arena, "WALDO_HOME=%s", paths->state) : *entry);
	}
	return env;
}

static bool spawn_hands(const struct paths *paths, os_handle *report, int64_t *pid, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(handle) os_handle reporting = NO_HANDLE, log = NO_HANDLE;
	struct err without_a_log;

	if (!folder_make(paths->state, err) || !ipc_pipe(report, &reporting, err))
		return false;
	file_open(paths->log, FILE_APPEND, &log, &without_a_log);
	return process_start(&(struct process_spec){.argv = STRS(paths_program(paths, "waldo-hands", &arena)),
	                                            .env = service_environment(paths, &arena),
	                                            .stdio = {NO_HANDLE, reporting, log},
	                                            .detached = true},
	                     pid, err);
}

/* Succeeds too if another hands holds the lock. */
static bool start_hands(const struct paths *paths, struct err *err)
{
	OWNED(handle) os_handle report = NO_HANDLE;
	char line[sizeof(err->text)] = "";
	int64_t pid, got = 1;

	if (!spawn_hands(paths, &report, &pid, err))
		return false;
	for (size_t n = 0; got > 0 && !strchr(line, '\n') && n < sizeof(line) - 1; n += (size_t)got)
		got = handle_read(report, line + n, sizeof(line) - 1 - n, err);
	line[strcspn(line, "\r\n")] = '\0';
	if (str_eq(line, "busy"))
		process_wait(pid, true);
	if (str_eq(line, "ready") || str_eq(line, "busy"))
		return true;
	if (*line)
		return err_set(err, ERR_UNAVAILABLE, "%s", line);
	return err_set(err, ERR_UNAVAILABLE, "waldo-hands ended as it started; see %s", paths->log);
}

static bool find_or_start(struct client *client, const struct paths *paths, struct err *err)
{
	int64_t deadline = clock_ms() + PATIENCE_MS, next_start = 0;

	while (!client_find(client, paths, err)) {
		if (err->code != ERR_UNAVAILABLE)
			return false;
		if (clock_ms() > deadline)
			return err_context(err, "another waldo-hands holds %s but does not answer; end it",
			                   paths->lock);
		if (clock_ms() < next_start) {
			clock_sleep_us(RETRY_US);
			continue;
		}
		if (!start_hands(paths, err))
			return false;
		next_start = clock_ms() + RESTART_MS;
	}
	return true;
}

bool release_is_older(const char *release, const char *than)
{
	for (int part = 0; part < 3; part++) {
		char *end, *than_end;
		long number = strtol(release, &end, 10), other = strtol(than, &than_end, 10);

		if (number != other)
			return number < other;
		release = end + (*end == '.');
		than = than_end + (*than_end == '.');
	}
	return false;
}

bool client_connect(struct client *client, const struct paths *paths, struct err *err)
{
	if (!find_or_start(client, paths, err))
		return false;
	if (!release_is_older(client->release, WALDO_RELEASE))
		return true;
	if (!client_stop(client, true, err) && !client->closed)
		return true;
	return find_or_start(client, paths, err);
}

static void on_overdue(void *arg)
{
	*(bool *)arg = true;
}

bool client_stop(struct client *client, bool if_idle, struct err *err)
{
	if (!conn_call(client->conn, MSG(stop, if_idle), NULL, NULL, NULL, err) && err->code != ERR_CLOSED)
		return false;

	bool overdue = false;
	struct timer *timer = timer_new(client->loop, on_overdue, &overdue);

	timer_set(timer, PATIENCE_MS);
	while (!client->closed && !overdue)
		loop_once(client->loop);
	timer_free(timer);
	return client->closed ||
	       err_set(err, ERR_TIMEOUT, "waldo-hands (process %lld) is still stopping", (long long)client->hands_pid);
}

/* Hands resolves a grant against the workspace, which for a resumed session may be another folder. */
static struct strs granted_paths(struct cli *cli, const char *flag, const char *folder)
{
	struct strs paths = cli_values(cli, flag);

	FOR_EACH (path, paths) {
		*path = path_expand_home(cli->paths.home, *path, &cli->arena);
		if (!path_is_absolute(*path) && **path != '@')
			*path = arena_format(&cli->arena, "%s/%s", folder, *path);
	}
	return paths;
}

bool session_request(struct cli *cli, struct session_open *request, struct err *err)
{
	const char *workspace = cli_workspace(cli, err);
	struct settings settings;
	int mask = os_umask();

	if (!workspace || !cli_settings(cli, &settings, err))
		return false;
	*request = (struct session_open){
	        .workspace = workspace,
	        .env = cli->env,
	        .settings = cli_overrides(cli),
	        .grants = {.read = granted_paths(cli, "allow-read", workspace),
	                   .write = granted_paths(cli, "allow-write", workspace),
	                   .sockets = granted_paths(cli, "allow-socket", workspace),
	                   .hosts = cli_values(cli, "allow-host"),
	                   .secrets = cli_values(cli, "allow-secret"),
	                   .signal = cli_values(cli, "allow-signal")},
	        .read_only = cli_has(cli, "read-only"),
	        .allow_unconfined = cli_has(cli, "allow-unconfined"),
	        .umask = mask < 0 ? NULL : arena_format(&cli->arena, "%03o", (unsigned)mask),
	};
	return vault_fetch_key(&cli->paths, &settings, &cli->arena, &request->vault_key, err);
}

void session_request_follow(struct session_open *request, struct arena *arena)
{
	OWNED(arena) struct arena scratch = {0};
	const char *here = path_resolve(NULL, ".", &scratch, &(struct err){0});

	if (here && !str_eq(here, request->workspace))
		request->workspace = arena_text(arena, here);
}

bool session_start(struct client *client, const struct session_open *request, struct session_info *session,
                   struct arena *arena, struct err *err)
{
	return CONN_CALL(client->conn, MSG_OF(session_open, request), session_info, session, arena, err);
}

int session_fail(const struct cli *cli, const struct err *err)
{
	return err->code == ERR_GRANT ? cli_misuse(cli, "%s", err->text) : cli_fail(err);
}
