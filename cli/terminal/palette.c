#include "cli/terminal/palette.h"

#include "cli/terminal/layout.h"
#include "common/text.h"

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

static const char *diff_colour(const char *line, const struct palette *palette)
{
	if (str_starts(line, "diff ") || str_starts(line, "--- ") || str_starts(line, "+++ "))
		return palette->bold;
	if (str_starts(line, "@@"))
		return palette->cyan;
	return *line == '+' ? palette->green : *line == '-' ? palette->red : "";
}

void paint_diff(struct buf *out, struct bytes diff, const struct palette *palette)
{
	while (diff.n) {
		OWNED(buf) struct buf line = {0};

		text_visible(&line, layout_take_line(&diff));

		const char *colour = diff_colour(buf_text(&line), palette);

		buf_printf(out, "%s%s%s\n", colour, buf_text(&line), *colour ? palette->reset : "");
	}
}
