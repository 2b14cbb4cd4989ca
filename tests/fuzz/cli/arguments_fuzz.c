/* A command line, a word to a line, is either refused or within what its command declares. */
#include "cli/core/arguments.h"
#include "cli/terminal/layout.h"
#include "tests/fuzz/cli/safe.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(cli) struct cli cli = {0};
	struct strs words = {0};
	struct err err;

	for (struct bytes rest = {(const char *)data, size}; rest.n;) {
		struct bytes word = layout_take_line(&rest);

		strs_add(&cli.arena, &words, arena_copy(&cli.arena, word.at, word.n));
	}
	if (arguments_parse(&cli, words, &err) && !cli_has(&cli, "help") &&
	    (cli.operands.n < cli.command->min_operands || cli.operands.n > cli.command->max_operands))
		abort();
	return 0;
}
