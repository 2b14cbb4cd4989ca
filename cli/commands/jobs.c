/* waldo jobs: what a session's model has left running. */
#include <inttypes.h>

#include "cli/journal/request.h"
#include "cli/terminal/print.h"
#include "cli/terminal/scrub.h"
#include "cli/terminal/table.h"

#define COMMAND_WIDTH 100

static const char *state_of(const struct job_info *job, struct arena *arena)
{
	if (job->running)
		return "running";
	return arena_format(arena, "%s %" PRId64, job->signal ? "signal" : "exit", job->signal ?: job->exit_code);
}

static void print_jobs(struct job_info_list jobs, struct arena *arena)
{
	struct strs cells = {0}, headings = STRS("JOB", "STATE", "TIME", "COMMAND");
	OWNED(buf) struct buf table = {0};

	table_row(arena, &cells, headings);
	FOR_EACH (job, jobs) {
		OWNED(buf) struct buf time = {0}, line = {0};

		text_duration(&time, job->duration_us / 1000);
		add_argv(&line, job->argv, COMMAND_WIDTH);
		table_row(
		        arena, &cells,
		        STRS(arena_format(arena, "%" PRId64, job->id), state_of(job, arena), time.at, buf_text(&line)));
	}
	text_table(&table, cells, headings.n, palette_for(OS_STDOUT));
	print_bytes(OS_STDOUT, buf_bytes(&table));
}

static int list(struct cli *cli)
{
	struct job_listing listing;
	struct err err;

	if (!CLI_ASK(cli, MSG(jobs, cli->operands.at[0]), job_listing, &listing, &err))
		return cli_fail(&err);
	if (cli_has(cli, "json"))
		print_json(message_to_json(MSG_OF(job_listing, &listing)));
	else if (listing.jobs.n)
		print_jobs(listing.jobs, &cli->arena);
	else
		complain("this session has no jobs");
	return EXIT_DONE;
}

/* A pipe may end at a terminal too. */
static int show(struct cli *cli, int64_t command)
{
	struct log_piece piece = {0};
	struct scrub scrub = {.keeps_returns = true};
	bool printed = false;
	struct err err;

	do {
		OWNED(arena) struct arena arena = {0};
		OWNED(buf) struct buf safe = {0};

		if (!client_ask(&cli->client, MSG(command_log, cli->operands.at[0], command, piece.more),
		                (struct awaited){log_piece_shape(), &piece, &arena}, &err))
			return cli_fail(&err);
		scrub_feed(&scrub, piece.data, &safe);
		if (!piece.more)
			scrub_finish(&scrub, &safe);
		print_bytes(OS_STDOUT, buf_bytes(&safe));
		printed |= piece.data.n > 0;
	} while (piece.more);
	if (!printed)
		complain("this session holds no output of a command %" PRId64, command);
	return EXIT_DONE;
}

/* Those after the session's ID; NULL if one is no number. */
static const int64_t *job_numbers(struct cli *cli, struct err *err)
{
	int64_t *numbers = arena_list(&cli->arena, cli->operands.n, sizeof(*numbers));
	bool valid = *cli->operands.at[0] || err_set(err, ERR_INVALID, EMPTY_ID);

	for (size_t i = 1; valid && i < cli->operands.n; i++)
		valid = (number_parse(cli->operands.at[i], INT64_MAX, &numbers[i - 1]) && numbers[i - 1]) ||
		        err_set(err, ERR_INVALID, "\"%s\" is not a job's number; `waldo jobs ID` lists them",
		                cli->operands.at[i]);
	return valid ? numbers : NULL;
}

int cmd_jobs(struct cli *cli)
{
	struct err err;
	const int64_t *numbers = job_numbers(cli, &err);

	if (!numbers)
		return cli_misuse(cli, "%s", err.text);
	if (cli->operands.n == 1)
		return list(cli);
	return cli_has(cli, "json") ? cli_misuse(cli, "--json is for the list") : show(cli, numbers[0]);
}

int cmd_jobs_stop(struct cli *cli)
{
	struct err err;
	const int64_t *numbers = job_numbers(cli, &err);
	int status = EXIT_DONE;

	if (!numbers)
		return cli_misuse(cli, "%s", err.text);
	for (size_t i = 0; i + 1 < cli->operands.n; i++)
		if (!cli_tell(cli, MSG(job_stop, cli->operands.at[0], numbers[i]), &err))
			status = cli_fail(&err);
	return status;
}
