#include "cli/terminal/palette.h"

const struct palette *palette_plain(void)
{
	static const struct palette plain = {"", "", "", "", "", "", "", "", "", "", "", "", "› "};

	return &plain;
}

const struct palette *palette_coloured(void)
{
	static const struct palette coloured = {"\033[0m",  "\033[1m",  "\033[2m",          "\033[3m",  "\033[4m",
	                                        "\033[9m",  "\033[31m", "\033[32m",         "\033[33m", "\033[34m",
	                                        "\033[35m", "\033[36m", "\033[36m›\033[0m "};

	return &coloured;
}

bool terminal_is_dumb(void)
{
	return str_eq(env_get(os_environment(), "TERM"), "dumb");
}

const struct palette *palette_of_terminal(void)
{
	return str_empty(env_get(os_environment(), "NO_COLOR")) && !terminal_is_dumb() ? palette_coloured()
	                                                                               : palette_plain();
}

const struct palette *palette_for(enum os_stdio to)
{
	return handle_is_terminal(os_stdio(to)) ? palette_of_terminal() : palette_plain();
}
