/* waldo grants: the approvals that are remembered. */
#include <inttypes.h>

#include "cli/core/command.h"
#include "cli/terminal/print.h"
#include "cli/terminal/report.h"
#include "cli/terminal/table.h"

static void print_grants(struct cli *cli, struct grant_info_list grants)
{
	struct arena *arena = &cli->arena;
	struct strs cells = {0}, headings = STRS("ID", "GIVEN", "FOR", "WORKSPACE", "KIND", "TARGET");
	OWNED(buf) struct buf table = {0};

	table_row(arena, &cells, headings);
	FOR_EACH (grant, grants) {
		OWNED(buf) struct buf workspace = {0};

		report_path(&workspace, grant->workspace ?: "everywhere", cli->paths.home, "~");
		table_row(arena, &cells,
		          STRS(arena_format(arena, "%" PRId64, grant->id), text_age_cell(arena, grant->created),
		               grant->session ? arena_format(arena, "session %s", grant->session) : "always",
		               workspace.at, cap_kind_name((int)grant->kind), grant->target));
	}
	text_table(&table, cells, headings.n, palette_for(OS_STDOUT));
	print_bytes(OS_STDOUT, buf_bytes(&table));
}

int cmd_grants_list(struct cli *cli)
{
	struct grants request = {0};
	struct grant_listing listing;
	struct err err;

	if ((cli_has(cli, "here") && !(request.workspace = cli_workspace(cli, &err))) ||
	    !CLI_ASK(cli, MSG_OF(grants, &request), grant_listing, &listing, &err))
		return cli_fail(&err);
	if (cli_has(cli, "json"))
		print_json(message_to_json(MSG_OF(grant_listing, &listing)));
	else if (listing.grants.n)
		print_grants(cli, listing.grants);
	else
		complain("no approval is remembered");
	return EXIT_DONE;
}

int cmd_grants_revoke(struct cli *cli)
{
	int64_t *ids = arena_list(&cli->arena, cli->operands.n, sizeof(*ids));
	int status = EXIT_DONE;
	struct err err;

	for (size_t i = 0; i < cli->operands.n; i++)
		if (!number_parse(cli->operands.at[i], INT64_MAX, &ids[i]))
			return cli_misuse(cli, "\"%s\" is not a grant's ID; `waldo grants` lists them",
			                  cli->operands.at[i]);
	for (size_t i = 0; i < cli->operands.n; i++)
		if (!cli_tell(cli, MSG(grant_revoke, ids[i]), &err))
			status = cli_fail(&err);
	return status;
}
