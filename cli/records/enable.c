#include "cli/records/enable.h"

#include <strings.h>

#include "cli/core/config_file.h"
#include "cli/records/checks.h"
#include "cli/terminal/print.h"
#include "cli/terminal/prompt.h"
#include "cli/terminal/table.h"
#include "common/os/file.h"
#include "common/os/ipc.h"
#include "common/os/process.h"

#define TIER "appcontainer"
#define TOOL_OUTPUT_MAX_BYTES (4 * KIB)

extern const char cli_records_data_offer_appcontainer_txt[], cli_records_data_offer_host_txt[];

bool container_tool(struct cli *cli, const char *action, struct err *err)
{
	const char *program = paths_program(&cli->paths, "waldo-container", &cli->arena);
	OWNED(handle) os_handle ours = NO_HANDLE, theirs = NO_HANDLE;
	OWNED(buf) struct buf said = {0};
	int64_t pid;

	if (!ipc_pipe(&ours, &theirs, err) ||
	    !process_start(&(struct process_spec){STRS(program, action), .stdio = {NO_HANDLE, NO_HANDLE, theirs}}, &pid,
	                   err))
		return false;
	handle_release(&theirs);
	handle_read_all(ours, 0, TOOL_OUTPUT_MAX_BYTES, &said, err);
	handle_release(&ours);

	int status = process_wait(pid, true);

	buf_truncate(&said, strcspn(buf_text(&said), "\r\n"));
	return status == 0 || (said.n ? err_set(err, ERR_FAILED, "%s", said.at)
	                              : err_set(err, ERR_FAILED, "%s ended with status %d", program, status));
}

static bool choose(struct cli *cli, const char *tier, struct err *err)
{
	return config_save(&cli->paths, &(struct config_change){"sandbox", tier}, 1, err);
}

static bool is_saved_choice(struct cli *cli)
{
	struct settings saved;

	return settings_load(&saved, cli->paths.config, (struct strs){0}, (struct strs){0}, &cli->arena, IGNORED) &&
	       saved.sandbox && strcasecmp(saved.sandbox, TIER) == 0;
}

/* The setting goes first, so that no new session uses the tier even while an open one delays the rest. */
static void roll_back(struct cli *cli)
{
	struct err err;

	if ((!is_saved_choice(cli) || choose(cli, NULL, &err)) &&
	    (!client_find(&cli->client, &err) || client_stop(&cli->client, true, &err)) &&
	    container_tool(cli, "withdraw", &err))
		print(OS_STDERR, "\nThe " TIER " tier is off, and waldo's profiles and access entries are removed.\n");
	else
		complain("the tier is not wholly rolled back: %s; after `waldo stop`, run the doctor again", err.text);
}

static bool trial(struct cli *cli, enum os_stdio to, bool json)
{
	struct exam exam = {cli, .to = to, .tier_only = true};
	bool passed = exam_run(&exam, checks_of_opt_in_tier(), json);
	struct err err;

	if (!passed)
		roll_back(cli);
	if (exam.scratch && !file_remove(exam.scratch, &err))
		complain("%s", err.text);
	return passed;
}

static bool offer(struct cli *cli, bool passed, struct err *err)
{
	const char *tier = passed ? TIER : "host";

	print(OS_STDERR, "\n%s\n", passed ? cli_records_data_offer_appcontainer_txt : cli_records_data_offer_host_txt);
	if (prompt_confirm(arena_format(&cli->arena, "Use the %s tier?", tier), err) && choose(cli, tier, err)) {
		print(OS_STDERR, "Saved `sandbox = %s` in %s.\n\n", tier, text_cell(&cli->arena, cli->paths.config));
		return true;
	}
	if (passed)
		roll_back(cli);
	if (err->code == ERR_DENIED)
		err_set(err, ERR_DENIED, "no tier was chosen, so nothing was saved or run");
	return false;
}

/* An adapter's stdin is its client's pipe, and a question would hang it. */
static bool someone_is_there(void)
{
	return handle_is_terminal(os_stdio(OS_STDIN)) && terminal_present();
}

int enable_by_doctor(struct cli *cli)
{
	struct settings settings;
	struct err err;

	if (!checks_of_opt_in_tier().n)
		return cli_misuse(cli,
		                  "--windows-appcontainer is for Windows; `waldo doctor` proves this system's tier");

	bool json = cli_has(cli, "json"), passed = trial(cli, OS_STDOUT, json);
	bool open_choice =
	        !json && cli_settings(cli, &settings, &err) && (passed ? !is_saved_choice(cli) : !settings.sandbox);

	if (open_choice && !someone_is_there())
		print(OS_STDERR, "\n%s\nTo choose it: waldo config set sandbox %s\n",
		      passed ? cli_records_data_offer_appcontainer_txt : cli_records_data_offer_host_txt,
		      passed ? TIER : "host");
	else if (open_choice && !offer(cli, passed, &err) && err.code != ERR_DENIED)
		return cli_fail(&err);
	return passed ? EXIT_DONE : EXIT_FAILED;
}

bool enable_at_first_run(struct cli *cli, struct err *err)
{
	struct settings settings;

	if (!checks_of_opt_in_tier().n || !someone_is_there())
		return true;
	if (!cli_settings(cli, &settings, err))
		return false;
	if (settings.sandbox)
		return true;
	print(OS_STDERR, "No sandbox is chosen yet, so waldo is trying the " TIER " tier.\n\n");
	return offer(cli, trial(cli, OS_STDERR, false), err);
}
