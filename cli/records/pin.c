/* waldo pin. */
#include "common/store/pin.h"

#include "cli/core/command.h"
#include "cli/terminal/print.h"
#include "cli/terminal/prompt.h"

struct pins {
	const char *old, *new;
};

static bool ask_typed(struct cli *cli, bool wants_new, struct pins *pins, struct err *err)
{
	const char *again;

	if (pin_is_set(&cli->paths) && (!(pins->old = prompt_line("Current PIN: ", true, &cli->arena, err)) ||
	                                !pin_check(&cli->paths, pins->old, err)))
		return false;
	if (!wants_new)
		return true;
	return (pins->new = prompt_line("New PIN: ", true, &cli->arena, err)) &&
	       (again = prompt_line("The same again: ", true, &cli->arena, err)) &&
	       (str_eq(again, pins->new) || err_set(err, ERR_INVALID, "the two differ, so nothing was changed"));
}

static bool read_piped(struct cli *cli, bool wants_new, struct pins *pins, struct err *err)
{
	const char *text = prompt_piped(4 * PIN_MAX_LENGTH, &cli->arena, err);
	size_t olds = pin_is_set(&cli->paths), wanted = olds + wants_new;
	struct strs lines = strs_split(text, "\r\n", &cli->arena);

	if (!text)
		return false;

	/* The new one may come twice, as at a terminal. */
	if (wants_new && lines.n == wanted + 1 && str_eq(lines.at[olds], lines.at[wanted]))
		lines.n--;
	if (!lines.at || lines.n != wanted)
		return err_set(err, ERR_INVALID, "with no terminal, stdin gives %s",
		               !olds       ? "the PIN"
		               : wants_new ? "the current PIN and then the new, a line each"
		                           : "the current PIN");
	*pins = (struct pins){olds ? lines.at[0] : NULL, wants_new ? lines.at[olds] : NULL};
	return true;
}

static int change(struct cli *cli, bool wants_new)
{
	struct pins pins = {0};
	struct err err;

	if (!(handle_is_terminal(os_stdio(OS_STDIN)) ? ask_typed : read_piped)(cli, wants_new, &pins, &err) ||
	    !pin_set(&cli->paths, pins.old, pins.new, &err))
		return cli_fail(&err);
	print(OS_STDOUT, "the PIN is %s\n", wants_new ? "set" : "removed");
	return EXIT_DONE;
}

int cmd_pin_set(struct cli *cli)
{
	return change(cli, true);
}

int cmd_pin_rm(struct cli *cli)
{
	if (pin_is_set(&cli->paths))
		return change(cli, false);
	complain("no PIN is set");
	return EXIT_FAILED;
}
