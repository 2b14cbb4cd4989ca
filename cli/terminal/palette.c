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

static bool line_starts(struct bytes line, const char *prefix)
{
	return line.n >= strlen(prefix) && memcmp(line.at, prefix, strlen(prefix)) == 0;
}

static const char *diff_colour(struct bytes line, const struct palette *palette)
{
	if (line_starts(line, "diff ") || line_starts(line, "--- ") || line_starts(line, "+++ "))
		return palette->bold;
	if (line_starts(line, "@@"))
		return palette->cyan;
	if (line_starts(line, "+"))
		return palette->green;
	return line_starts(line, "-") ? palette->red : "";
}

void paint_diff(struct buf *out, struct bytes diff, const struct palette *palette)
{
	while (diff.n) {
		struct bytes line = layout_take_line(&diff);
		const char *colour = diff_colour(line, palette);

		buf_puts(out, colour);
		text_visible(out, line);
		buf_printf(out, "%s\n", *colour ? palette->reset : "");
	}
}
