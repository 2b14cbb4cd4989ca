/* waldo serve. The server is a program of its own, so that no other command loads its libraries. */
#include "cli/command.h"
#include "web/system.h"

int cmd_serve(struct cli *cli)
{
	struct arena *arena = &cli->arena;
	struct strs argv = {0};
	struct err err;

	strs_add(arena, &argv, paths_program(&cli->paths, "waldo-web", arena));
	FOR_EACH (given, cli->given)
		strs_add(arena, &argv,
		         given->flag->value ? arena_format(arena, "--%s=%s", given->flag->name, given->value)
		                            : arena_format(arena, "--%s", given->flag->name));
	process_become(argv, &err);
	return cli_fail(&err);
}
