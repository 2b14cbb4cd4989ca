/* waldo service install, uninstall and status. */
#include "cli/print.h"
#include "cli/service/login.h"
#include "cli/table.h"
#include "client/client.h"
#include "common/json.h"

static bool is_running(const struct cli *cli)
{
	OWNED(client) struct client client = {0};
	struct err ignored;

	return client_find(&client, &cli->paths, &ignored);
}

static bool report(struct cli *cli)
{
	struct login_entry entry = login_find(cli);
	bool running = is_running(cli);

	if (cli_has(cli, "json")) {
		OWNED(json)
		json_t *json =
		        json_pack("{s:b, s:s?, s:o?, s:b}", "installed", entry.method != NULL, "method", entry.method,
		                  "place", entry.place ? json_of_text(entry.place) : NULL, "running", running);

		print_json(json);
	} else if (entry.method) {
		print(OS_STDOUT, "waldo starts at login (%s: %s), and is %s\n", entry.method,
		      text_cell(&cli->arena, entry.place), running ? "running" : "not running");
	} else {
		print(OS_STDOUT, "waldo does not start at login; `waldo service install` sets that up\n");
	}
	return entry.method;
}

static bool stop_if_idle(const struct cli *cli, struct err *err)
{
	OWNED(client) struct client client = {0};

	return client_find(&client, &cli->paths, err) ? client_stop(&client, true, err) : err->code == ERR_UNAVAILABLE;
}

int cmd_service_status(struct cli *cli)
{
	return report(cli) ? EXIT_DONE : EXIT_FAILED;
}

int cmd_service_install(struct cli *cli)
{
	OWNED(client) struct client client = {0};
	struct err err;

	/* A pair that is at work goes on as it is, and the system takes over at the next login. */
	if ((!stop_if_idle(cli, &err) && err.code != ERR_BUSY) || !login_install(cli, &err) ||
	    !client_connect(&client, &cli->paths, &err))
		return cli_fail(&err);
	report(cli);
	return EXIT_DONE;
}

int cmd_service_uninstall(struct cli *cli)
{
	struct err err;

	if (!stop_if_idle(cli, &err)) {
		err_context(&err, "let the work finish, or run `waldo stop` first");
		return cli_fail(&err);
	}
	if (!login_uninstall(cli, &err))
		return cli_fail(&err);
	report(cli);
	return EXIT_DONE;
}
