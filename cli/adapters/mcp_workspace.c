#include "cli/adapters/mcp_workspace.h"

#include "cli/terminal/print.h"
#include "cli/terminal/report.h"
#include "common/os/file.h"

#define REMEDY "Add --workspace and that folder's path to waldo's args, in this client's MCP settings"

static void leave(struct mcp_workspace *workspace)
{
	if (!workspace->path)
		return;
	follow_stop(&workspace->following);
	conn_request(workspace->cli->client.conn, MSG(session_close, workspace->following.from.session),
	             (struct expect){0});
	workspace->path = NULL;
	arena_release(&workspace->arena);
}

static bool enter(struct mcp_workspace *workspace, const struct session_open *options, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct client *client = &workspace->cli->client;
	struct session_info session;

	if (str_eq(workspace->path, options->workspace))
		return true;
	if (!CONN_CALL(client->conn, MSG_OF(session_open, options), session_info, &session, &arena, err))
		return false;
	leave(workspace);
	workspace->path = arena_text(&workspace->arena, options->workspace);
	follow_session(&workspace->following, client->conn,
	               (struct subscribe){arena_text(&workspace->arena, session.id)}, false);
	if (!options->transient)
		print(OS_STDERR, "%s\n", report_banner(&session, &arena));
	return true;
}

/* It lies beside waldo's own folder, since nothing in that can be a workspace. */
bool mcp_workspace_vacate(struct mcp_workspace *workspace, struct err *err)
{
	OWNED(mem) char *empty = xformat("%s-empty", workspace->cli->paths.state);
	struct session_open options = workspace->options;

	options.workspace = empty;
	options.transient = options.read_only = true;
	options.can_ask = false;
	return folder_make(empty, err) && enter(workspace, &options, err);
}

bool mcp_workspace_start(struct mcp_workspace *workspace, struct err *err)
{
	struct cli *cli = workspace->cli;

	workspace->options.can_ask = true;
	if (!cli_session_options(cli, &workspace->options, err) ||
	    !(workspace->options.workspace = cli_workspace(cli, err)) || !client_connect(&cli->client, err))
		return false;
	if ((workspace->is_fixed = enter(workspace, &workspace->options, err)))
		return true;
	if (err->code != ERR_DENIED || cli_has(cli, "workspace"))
		return false;

	/* A flag can be denied too, but then it is in any folder. */
	workspace->unfit = *err;
	if (!mcp_workspace_vacate(workspace, err) && str_eq(err->text, workspace->unfit.text))
		return false;
	complain("%s. Until then, no call runs unless the client names a folder as its root", workspace->unfit.text);
	return true;
}

bool mcp_workspace_choose(struct mcp_workspace *workspace, struct strs roots, struct err *err)
{
	struct session_open options = workspace->options;
	struct err why = workspace->unfit;

	FOR_EACH (root, roots) {
		options.workspace = *root;
		if (enter(workspace, &options, &why))
			return true;
	}
	leave(workspace);
	return err_set(err, why.code, "Nothing was run: %s. " REMEDY ".", why.text);
}
