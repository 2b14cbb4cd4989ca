#include "cli/records/checks.h"

#include <inttypes.h>

#include "cli/records/describe.h"
#include "cli/records/exposure.h"
#include "cli/terminal/withheld.h"
#include "common/os/file.h"
#include "common/os/ipc.h"
#include "common/store/notices.h"
#include "common/store/pin.h"
#include "common/store/vault.h"
#include "rules/host.h"
#include "rules/list_settings.h"

#define COMMAND_MS 10000

struct checked exam_found(struct exam *exam, enum health health, const char *fmt, ...)
{
	OWNED(buf) struct buf detail = {0};

	BUF_ADD_FORMATTED(&detail, fmt);
	return (struct checked){health, arena_text(&exam->cli->arena, detail.at)};
}

struct checked exam_failed(struct exam *exam, const struct err *err)
{
	return exam_found(exam, HEALTH_FAILED, "%s", err->text);
}

struct checked check_settings(struct exam *exam, UNUSED const struct check *check)
{
	const char *config = exam->cli->paths.config;
	struct err err;

	if (!cli_settings(exam->cli, &exam->settings, &err) ||
	    !list_settings_check(&exam->settings, exam->cli->paths.home, exam->cli->env, &err))
		return exam_failed(exam, &err);
	return exam_found(exam, HEALTH_OK, "%s",
	                  file_info(config).kind == FILE_MISSING ? "no config file; defaults" : config);
}

struct checked check_service(struct exam *exam, UNUSED const struct check *check)
{
	struct err err;

	if (!client_connect(&exam->cli->client, &err))
		return exam_failed(exam, &err);

	int64_t start = clock_us();

	if (!cli_tell(exam->cli, MSG(ping), &err))
		return exam_failed(exam, &err);
	return exam_found(exam, HEALTH_OK, "release %s answers a ping in %.2f ms", exam->cli->client.release,
	                  (double)(clock_us() - start) / 1000);
}

struct checked check_tier(struct exam *exam, UNUSED const struct check *check)
{
	struct arena *arena = &exam->cli->arena;
	struct findings findings = {0};
	struct err err;

	if (!CLI_ASK(exam->cli, MSG(probe), findings, &findings, &err))
		exam->probe_failure = arena_text(arena, err.text);
	exam->findings = findings.findings;
	if (!CLI_ASK(exam->cli, MSG(status), service_status, &exam->status, &err))
		return exam_failed(exam, &err);
	if (!exam->tier_only && str_eq(exam->settings.sandbox, "host"))
		return (struct checked){HEALTH_FAILED, "the host tier is chosen, and it isolates nothing",
		                        "unset WALDO_SANDBOX, and the setting `sandbox`"};
	if (!exam->status.isolated)
		return exam_found(exam, HEALTH_FAILED, "%s",
		                  exam->status.problem ? exam->status.problem : "it was not proved");
	return exam_found(exam, HEALTH_OK, "%s, isolated", exam->status.tier ? exam->status.tier : "unnamed");
}

static struct checked check_permissions(struct exam *exam, UNUSED const struct check *check)
{
	const struct paths *paths = &exam->cli->paths;
	struct strs private = STRS("run", "run/token", "audit.key", "audit.jsonl", "vault.key", "vault", "pin");
	struct err err;

	FOR_EACH (name, private)
		if (!exposure_check(arena_format(&exam->cli->arena, "%s/%s", paths->state, *name), &err))
			return exam_failed(exam, &err);
	return exam_found(exam, HEALTH_OK, "the sockets, the token and the keys are closed to other users");
}

static bool refuses_wrong_token(struct loop *loop, const char *socket, struct err *err)
{
	static const struct conn_ops ops = {0};
	char token[TOKEN_LENGTH + 1];
	os_handle channel;

	if (!ipc_connect(socket, &channel, err))
		return false;
	random_hex(token, sizeof(token));

	struct conn *conn = conn_new(loop, channel, &ops, NULL);
	bool served = conn_call(conn, MSG(hello, PROTOCOL_VERSION, token), NULL, NULL, NULL, err) ||
	              conn_call(conn, MSG(ping), NULL, NULL, NULL, err);

	conn_free(conn);
	return !served || err_set(err, ERR_FAILED, "%s serves a client that has a wrong token", socket);
}

struct checked check_token(struct exam *exam, UNUSED const struct check *check)
{
	struct err err;

	if (!refuses_wrong_token(exam->cli->client.loop, exam->cli->paths.control, &err) ||
	    !refuses_wrong_token(exam->cli->client.loop, exam->cli->paths.brain_socket, &err))
		return exam_failed(exam, &err);
	return exam_found(exam, HEALTH_OK, "both sockets refuse a wrong token");
}

/* The check is named for the process. One that tried nothing has proved nothing. */
struct checked check_denials(struct exam *exam, const struct check *check)
{
	OWNED(buf) struct buf allowed = {0};
	struct finding_list tried = {0};
	struct checked checked;

	FOR_EACH (finding, exam->findings) {
		if (!str_eq(finding->process, check->name) || !finding->what)
			continue;
		*LIST_PUSH(&exam->cli->arena, tried) = *finding;
		if (!finding->denied)
			buf_printf(&allowed, "%s%s", allowed.n ? "; " : "", finding->what);
	}
	if (!tried.n)
		checked = exam_found(exam, HEALTH_FAILED, "%s",
		                     exam->probe_failure ? exam->probe_failure : "nothing was tried");
	else if (allowed.n)
		checked = exam_found(exam, HEALTH_FAILED, "it can %s", allowed.at);
	else if (tried.n == 1)
		checked = exam_found(exam, HEALTH_OK, "cannot %s", tried.at->what);
	else
		checked = exam_found(exam, HEALTH_OK, "all %zu attempts were denied", tried.n);
	checked.tried = tried;
	return checked;
}

/* Read-only, so that doctor can change nothing. */
static struct checked check_session(struct exam *exam, UNUSED const struct check *check)
{
	struct cli *cli = exam->cli;
	struct session_listing listing;
	struct session_open request = {.transient = true, .read_only = true};
	struct err err;

	if (!CLI_ASK(exam->cli, MSG(sessions, .limit = 1), session_listing, &listing, &err) ||
	    !cli_session_options(cli, &request, &err))
		return exam_failed(exam, &err);

	/* Not every folder may be a workspace, and that is no fault of the installation. */
	struct strs folders = STRS(request.workspace, cli->paths.home, cli->paths.programs);

	FOR_EACH (folder, folders) {
		request.workspace = *folder;
		if (session_start(&exam->cli->client, &request, &exam->session, &cli->arena, &err))
			return exam_found(exam, HEALTH_OK, "the store can be read, and a session opens in %s", *folder);
	}
	return exam_failed(exam, &err);
}

/* Hands and the brain have checked theirs by now, as they were probed. */
static struct checked check_stores(struct exam *exam, UNUSED const struct check *check)
{
	struct arena *arena = &exam->cli->arena;
	const char *state = exam->cli->paths.state;
	struct strs folders = STRS(state, arena_format(arena, "%s/brain", state)), notices = {0}, aside = {0};

	FOR_EACH (folder, folders) {
		struct strs names = folder_names(*folder, arena);

		notices_take(*folder, arena, &notices);
		FOR_EACH (name, names)
			if (strstr(*name, DAMAGED_MARK))
				strs_add(arena, &aside, arena_format(arena, "%s/%s", *folder, *name));
	}
	if (notices.n)
		return (struct checked){HEALTH_FAILED, strs_join(notices, "; ", arena)};
	if (aside.n)
		return exam_found(exam, HEALTH_WARNING, "set aside as damaged: %s", strs_join(aside, ", ", arena));
	return (struct checked){HEALTH_OK, "SQLite finds no damage in the sessions or the conversations"};
}

struct checked exam_tool(struct exam *exam, const char *option, struct result *result)
{
	const char *program = paths_program(&exam->cli->paths, "waldo-tool", &exam->cli->arena);
	struct err err;

	if (!CLI_ASK(exam->cli, MSG(exec, exam->session.id, .argv = STRS(program, option), .timeout_ms = COMMAND_MS),
	             result, result, &err))
		return err.code == ERR_UNASKED ? exam_found(exam, HEALTH_SKIPPED, "this tier asks before every command")
		                               : exam_failed(exam, &err);
	if (result->exit_code || !result->out.text.n || !strstr(result->out.text.at, WALDO_RELEASE))
		return exam_found(exam, HEALTH_FAILED, "a command ended with %" PRId64 ": %s", result->exit_code,
		                  result->err.text.n ? result->err.text.at : "no output");
	return (struct checked){HEALTH_OK};
}

struct checked check_execute(struct exam *exam, UNUSED const struct check *check)
{
	struct result result;
	struct checked checked = exam_tool(exam, "--version", &result);

	return checked.health == HEALTH_OK
	               ? exam_found(exam, HEALTH_OK, "a command ran in %.1f ms", (double)result.duration_us / 1000)
	               : checked;
}

static struct checked check_audit(struct exam *exam, UNUSED const struct check *check)
{
	OWNED(ledger) struct ledger ledger = {0};
	OWNED(buf) struct buf words = {0};
	struct ledger_summary summary;
	struct err err;

	ledger_locate(&ledger, &exam->cli->paths);
	if (!ledger_load_key(&ledger, &err) || !ledger_verify(&ledger, true, &summary, &err))
		return exam_failed(exam, &err);
	describe_summary(&words, &summary);
	return exam_found(exam, HEALTH_OK, "%s%s", words.at,
	                  summary.first > 1 ? "; `waldo audit verify` checks the older" : "");
}

static struct checked check_vault(struct exam *exam, UNUSED const struct check *check)
{
	struct cli *cli = exam->cli;
	struct secret_list secrets;
	struct bytes key;
	struct err err;

	if (!vault_fetch_key(&cli->paths, &exam->settings, &cli->arena, &key, &err) ||
	    !vault_load(&cli->paths, key, &cli->arena, &secrets, &err) || !pin_is_sound(&cli->paths, &err))
		return exam_failed(exam, &err);
	return exam_found(exam, HEALTH_OK, "%zu secret%s; %s", secrets.n, secrets.n == 1 ? "" : "s",
	                  pin_is_set(&cli->paths) ? "a PIN is set" : "no PIN is set, so nothing runs unconfined");
}

static struct checked check_variables(struct exam *exam, UNUSED const struct check *check)
{
	struct arena *arena = &exam->cli->arena;
	struct strs names = withheld_from(exam->cli->env, (struct strs){0}, arena).names;

	if (!names.n)
		return (struct checked){HEALTH_OK, "none looks secret"};
	return exam_found(exam, HEALTH_OK, "commands do not get %s; to pass one on, %s", strs_join(names, ", ", arena),
	                  withheld_remedy("NAME", arena));
}

/* It posts nothing, since a phone would ring. */
static struct checked check_notify(struct exam *exam, UNUSED const struct check *check)
{
	const struct settings *settings = &exam->settings;
	const char *program = settings->notify_program, *host = NULL;
	bool desktop =
	        settings->notify && (program ? path_is_absolute(program) && file_info(program).kind != FILE_MISSING
	                                     : desktop_can_notify(exam->cli->env));

	if (settings->notify_url && !(host = host_of_url(settings->notify_url, &exam->cli->arena, IGNORED)))
		return (struct checked){HEALTH_FAILED, "notify_url is no http or https address", MEND_SETTING};
	if (!desktop && !host)
		return (struct checked){HEALTH_WARNING,
		                        "nothing could tell you when a task that runs alone asks or ends"};
	return exam_found(exam, HEALTH_OK, "notifications go to %s%s%s", desktop ? program ?: "the desktop" : "",
	                  desktop && host ? ", and to " : "", host ?: "");
}

struct check_table checks_table(struct arena *arena)
{
	static const struct check first[] = {
	        {"settings", check_settings, MEND_SETTING, .gives = AFTER_SETTINGS},
	        {"service", check_service, RESTART, AFTER_SETTINGS, .gives = AFTER_SERVICE},
	        {"tier", check_tier, USE_HOST, AFTER_SERVICE},
	        {"permissions", check_permissions,
	         "make it yours alone (chmod go=, or icacls), and replace any key that was open"},
	        {"token", check_token, RESTART, AFTER_SERVICE},
	};
	static const struct check middle[] = {
	        {"vault", check_vault,
	         "restore the vault's key, or move the file named elsewhere and set the secrets or the PIN again",
	         AFTER_SETTINGS},
	        {"variables", check_variables},
	        {"sessions", check_session, "mend what is named", AFTER_SERVICE, .gives = AFTER_SESSION},
	        {"stores", check_stores,
	         "waldo works without these; `sqlite3 FILE .recover` prints what is left in one", AFTER_SERVICE},
	        {"execute", check_execute, RESTART, AFTER_SESSION},
	};
	static const struct check last[] = {
	        {"notify", check_notify,
	         "set notify_url to an ntfy topic or a webhook; on a desktop, install notify-send", AFTER_SETTINGS},
	        {"audit", check_audit, "after `waldo stop`, move the audit* files elsewhere; a new log then begins"},
	        {"model", check_model,
	         "see Models in docs/reference.md; `waldo exec` and `waldo undo` work without one", AFTER_SESSION},
	};
	const struct check_table parts[] = {{first, countof(first)},
	                                    checks_of_system(),
	                                    {middle, countof(middle)},
	                                    checks_of_commands(),
	                                    {last, countof(last)}};
	struct {
		struct check *at;
		size_t n;
	} all = {0};

	for (size_t i = 0; i < countof(parts); i++)
		FOR_EACH (check, parts[i])
			*LIST_PUSH(arena, all) = *check;
	return (struct check_table){all.at, all.n};
}
