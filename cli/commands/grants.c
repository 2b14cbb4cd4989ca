/* waldo grants: the approvals that are remembered. */
#include <inttypes.h>

#include "cli/print.h"
#include "cli/report.h"
#include "cli/table.h"
#include "client/client.h"

static void print_grants(struct cli *cli, struct grant_info_list grants)
{
	struct arena *arena = &cli->arena;
	struct strs cells = {0}, headings = STRS("ID", "GIVEN", "FOR", "WORKSPACE", "KIND", "TARGET");
	OWNED(buf) struct buf table = {0};

	FOR_EACH (heading, headings)
		strs_add(arena, &cells, *heading);
	FOR_EACH (grant, grants) {
		OWNED(buf) struct buf workspace = {0};

		report_path(&workspace, grant->workspace, cli->paths.home, "~");
		strs_add(arena, &cells, arena_format(arena, "%" PRId64, grant->id));
		strs_add(arena, &cells, text_age_cell(arena, grant->created));
		strs_add(arena, &cells,
		         grant->session ? arena_format(arena, "session %s", text_cell(arena, grant->session))
		                        : "always");
		strs_add(arena, &cells, arena_text(arena, buf_text(&workspace)));
		strs_add(arena, &cells, cap_kind_name((int)grant->kind));
		strs_add(arena, &cells, text_cell(arena, grant->target));
	}
	text_table(&table, cells, headings.n, palette_for(OS_STDOUT));
	print_bytes(OS_STDOUT, buf_bytes(&table));
}

int cmd_grants_list(struct cli *cli)
{
	OWNED(client) struct client client = {0};
	struct grants request = {0};
	struct grant_listing listing;
	struct err err;

	if ((cli_has(cli, "here") && !(request.workspace = cli_workspace(cli, &err))) ||
	    !client_connect(&client, &cli->paths, &err) ||
	    !CONN_CALL(client.conn, MSG_OF(grants, &request), grant_listing, &listing, &cli->arena, &err))
		return cli_fail(&err);
	if (cli_has(cli, "json"))
		print_message(MSG_OF(grant_listing, &listing));
	else if (listing.grants.n)
		print_grants(cli, listing.grants);
	else
		complain("no approval is remembered");
	return EXIT_DONE;
}

int cmd_grants_revoke(struct cli *cli)
{
	OWNED(client) struct client client = {0};
	int64_t *ids = arena_list(&cli->arena, cli->operands.n, sizeof(*ids));
	int status = EXIT_DONE;
	struct err err;

	for (size_t i = 0; i < cli->operands.n; i++)
		if (!number_parse(cli->operands.at[i], INT64_MAX, &ids[i]))
			return cli_misuse(cli, "\"%s\" is not a grant's ID; `waldo grants` lists them",
			                  cli->operands.at[i]);
	if (!client_connect(&client, &cli->paths, &err))
		return cli_fail(&err);
	for (size_t i = 0; i < cli->operands.n; i++)
		if (!conn_call(client.conn, MSG(grant_revoke, ids[i]), NULL, NULL, NULL, &err))
			status = cli_fail(&err);
	return status;
}
