#include "cli/print.h"

#include <inttypes.h>

#include "cli/terminal/layout.h"
#include "common/text.h"

#define EXIT_BROKEN_PIPE 141

void print_bytes(enum os_stdio to, struct bytes bytes)
{
	struct err err;

	if (handle_write(os_stdio(to), bytes, &err) || to != OS_STDOUT)
		return;
	if (err.code == ERR_CLOSED)
		_Exit(EXIT_BROKEN_PIPE);

	OWNED(mem) char *message = xformat("waldo: stdout: %s\n", err.text);

	handle_write(os_stdio(OS_STDERR), bytes_of(message), &err);
	_Exit(EXIT_FAILURE);
}

void print(enum os_stdio to, const char *fmt, ...)
{
	OWNED(buf) struct buf text = {0};
	va_list args;

	va_start(args, fmt);
	buf_vprintf(&text, fmt, args);
	va_end(args);
	print_bytes(to, buf_bytes(&text));
}

/* JSON need not escape C1 controls or direction overrides, which a terminal would obey. */
void print_json(const json_t *json)
{
	size_t flags =
	        JSON_COMPACT | JSON_ENCODE_ANY | (handle_is_terminal(os_stdio(OS_STDOUT)) ? JSON_ENSURE_ASCII : 0);
	OWNED(mem) char *text = xchecked(json_dumps(json, flags));

	print(OS_STDOUT, "%s\n", text);
}

void complain(const char *fmt, ...)
{
	OWNED(buf) struct buf text = {0}, safe = {0};
	va_list args;

	va_start(args, fmt);
	buf_vprintf(&text, fmt, args);
	va_end(args);
	text_visible(&safe, buf_bytes(&text));
	print(OS_STDERR, "waldo: %s\n", buf_text(&safe));
}

const struct palette *palette_plain(void)
{
	static const struct palette plain = {"", "", "", "", "", "", "", "", "", "", "", ""};

	return &plain;
}

const struct palette *palette_coloured(void)
{
	static const struct palette coloured = {"\033[0m",  "\033[1m",  "\033[2m",  "\033[3m",  "\033[4m",  "\033[9m",
	                                        "\033[31m", "\033[32m", "\033[33m", "\033[34m", "\033[35m", "\033[36m"};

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

void text_duration(struct buf *out, int64_t ms)
{
	int64_t seconds = ms / 1000;

	if (ms < 1000)
		buf_printf(out, "%" PRId64 " ms", ms);
	else if (seconds < 60)
		buf_printf(out, "%" PRId64 ".%" PRId64 " s", seconds, ms % 1000 / 100);
	else if (seconds < 3600)
		buf_printf(out, "%" PRId64 " min %" PRId64 " s", seconds / 60, seconds % 60);
	else
		buf_printf(out, "%" PRId64 " h %" PRId64 " min", seconds / 3600, seconds % 3600 / 60);
}

void text_age(struct buf *out, int64_t unix_ms)
{
	int64_t minutes = (clock_unix_ms() - unix_ms) / 60000, hours = minutes / 60;

	if (minutes < 1)
		buf_puts(out, "just now");
	else if (hours < 1)
		buf_printf(out, "%" PRId64 " min ago", minutes);
	else if (hours < 48)
		buf_printf(out, "%" PRId64 " h ago", hours);
	else
		buf_printf(out, "%" PRId64 " days ago", hours / 24);
}

const char *text_cell(struct arena *arena, const char *text)
{
	OWNED(buf) struct buf safe = {0};

	text_visible_line(&safe, bytes_of(text));
	return arena_text(arena, buf_text(&safe));
}

const char *text_age_cell(struct arena *arena, int64_t unix_ms)
{
	OWNED(buf) struct buf age = {0};

	text_age(&age, unix_ms);
	return arena_text(arena, buf_text(&age));
}

void text_table(struct buf *out, struct strs cells, size_t columns, const struct palette *palette)
{
	OWNED(mem) size_t *widths = xalloc(columns * sizeof(*widths));

	for (size_t i = 0; i < cells.n; i++) {
		size_t width = layout_width(bytes_of(cells.at[i]));

		if (width > widths[i % columns])
			widths[i % columns] = width;
	}
	for (size_t i = 0, padding = 0; i < cells.n; i++) {
		bool heading = i < columns, last = i % columns == columns - 1;

		if (!str_empty(cells.at[i])) {
			buf_printf(out, "%*s%s%s%s", (int)padding, "", heading ? palette->dim : "", cells.at[i],
			           heading ? palette->reset : "");
			padding = 0;
		}
		padding = last ? 0 : padding + widths[i % columns] - layout_width(bytes_of(cells.at[i])) + 2;
		if (last)
			buf_puts(out, "\n");
	}
}
