/* waldo service install, uninstall and status. */
#include "cli/service/login.h"
#include "cli/terminal/print.h"
#include "cli/terminal/table.h"
#include "common/json.h"

static bool report(struct cli *cli)
{
	struct login_entry entry = login_find(cli);
	bool running = client_find(&cli->client, IGNORED);

	if (cli_has(cli, "json")) {
		print_json(json_pack("{s:b, s:s?, s:o?, s:b}", "installed", entry.method != NULL, "method",
		                     entry.method, "place", entry.place ? json_of_text(entry.place) : NULL, "running",
		                     running));
	} else if (entry.method) {
		print(OS_STDOUT, "waldo starts at login (%s: %s), and is %s\n", entry.method,
		      text_cell(&cli->arena, entry.place), running ? "running" : "not running");
	} else {
		print(OS_STDOUT, "waldo does not start at login; `waldo service install` sets that up\n");
	}
	return entry.method;
}

static bool stop_if_idle(struct cli *cli, struct err *err)
{
	return client_find(&cli->client, err) ? client_stop(&cli->client, true, err) : err->code == ERR_UNAVAILABLE;
}

int cmd_service_status(struct cli *cli)
{
	return report(cli) ? EXIT_DONE : EXIT_FAILED;
}

int cmd_service_install(struct cli *cli)
{
	struct err err;

	/* A pair that is at work goes on as it is, and the system takes over at the next login. */
	if ((!stop_if_idle(cli, &err) && err.code != ERR_BUSY) || !login_install(cli, &err) ||
	    !client_connect(&cli->client, &err))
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
