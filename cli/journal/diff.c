/* waldo diff. */
#include <inttypes.h>

#include "cli/journal/request.h"
#include "cli/terminal/palette.h"
#include "cli/terminal/print.h"

/* A pipe gets the very bytes, for patch; a terminal gets them made safe. */
static void on_event(void *place, const struct client_event *event)
{
	OWNED(buf) struct buf painted = {0};
	struct bytes text = event->diff_text ? event->diff_text->text : bytes_of("");

	if (handle_is_terminal(os_stdio(OS_STDOUT))) {
		paint_diff_piece(&painted, text, place, palette_for(OS_STDOUT));
		text = buf_bytes(&painted);
	}
	print_bytes(OS_STDOUT, text);
}

/* A first operand that could be either is a snapshot if there is one of that name, and else a path. */
static bool request_diff(struct cli *cli, const struct diff *request, struct diff_info *info, struct err *err)
{
	const struct step_choice *choice = &request->choice;
	struct diff_place place = {0};
	struct awaited awaited = {diff_info_shape(), info, &cli->arena, on_event, &place};
	struct diff since = *request;

	if (choice->paths.n && !choice->steps.n && !choice->turn && !choice->session && !choice->snapshot &&
	    !strchr(cli->operands.at[0], '/')) {
		since.choice = (struct step_choice){.session_id = choice->session_id,
		                                    .ancestors = choice->ancestors,
		                                    .snapshot = cli->operands.at[0],
		                                    .paths = {choice->paths.at + 1, choice->paths.n - 1}};
		if (client_ask(&cli->client, MSG_OF(diff, &since), awaited, err))
			return true;
		if (err->code != ERR_NOT_FOUND)
			return false;
	}
	return client_ask(&cli->client, MSG_OF(diff, request), awaited, err);
}

int cmd_diff(struct cli *cli)
{
	struct err err;
	struct diff request = {cli_workspace(cli, &err)};
	struct diff_info info;

	if (!request.folder || !choice_read(cli, request.folder, &request.choice, &err))
		return cli_misuse_if(cli, ERR_INVALID, &err);
	choice_add_ancestors(cli, &request.choice);
	if (!request_diff(cli, &request, &info, &err))
		return cli_misuse_if(cli, ERR_INVALID, &err);
	if (info.hidden)
		complain("not shown: %" PRId64 " in .git or rebuildable folders; name a path to see those",
		         info.hidden);
	FOR_EACH (path, info.mixed)
		complain("something else wrote to %s meanwhile, so its part of the patch may not be waldo's alone",
		         *path);
	FOR_EACH (path, info.unknown)
		complain("not shown: %s, since the journal does not hold both of its versions", *path);
	FOR_EACH (damage, info.damaged)
		complain("this is not all, since %s", damage->text);
	return info.unknown.n || info.damaged.n ? EXIT_FAILED : EXIT_DONE;
}
