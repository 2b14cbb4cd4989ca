/* The config file. */
#include <strings.h>

/* As Debian builds it. Where the library passes no line number, none is read. */
#define INI_HANDLER_LINENO 1
#include <ini.h>

#include "common/os/encoding.h"
#include "common/settings/settings_text.h"

#define CONFIG_VERSION 1

struct parse {
	struct settings *settings;
	struct arena *arena;
	struct bytes rest;
	const char *value; /* of the line that inih has */
	int line, failed_line;
	const char *why;
};

/* The first failure stands. Returns NULL, which ends inih's reading. */
static char *fail_line(struct parse *parse, const char *why)
{
	if (!parse->failed_line) {
		parse->failed_line = parse->line;
		parse->why = why;
	}
	return NULL;
}

/* A no-break space, pasted from a web page, is a space. */
static char *spaced(struct bytes text, struct arena *arena)
{
	char *copy = arena_copy(arena, text.at, text.n);

	for (char *at = copy; *at; at++)
		if (str_starts(at, "\xc2\xa0"))
			at[0] = at[1] = ' ';
	return copy;
}

/* inih knows no quotes, splits a long line, and takes an indented one for a continuation. So it gets each line
 * unindented, and less its value. */
static char *next_line(char *line, int size, void *arg)
{
	struct parse *parse = arg;
	const char *start = parse->rest.at, *end = memchr(start, '\n', parse->rest.n);
	size_t n = end ? (size_t)(end + 1 - start) : parse->rest.n;

	if (!n)
		return NULL;
	parse->line++;
	parse->rest = (struct bytes){start + n, parse->rest.n - n};

	const char *text = past_blanks(spaced((struct bytes){start, n}, parse->arena));
	size_t name = strcspn(text, "=:"), given = *text && strchr("#;", *text) ? 0 : name + (text[name] != '\0');
	const char *cr = strchr(text, '\r'); /* not past a NUL, where it may be UTF-16 */

	if (cr && cr[1] && cr[1] != '\n')
		return fail_line(parse, "a line ends with CR alone; save the file with LF or CRLF line ends");
	if (memchr(start, '\0', n) && (given || !*text))
		return fail_line(parse, "this is not UTF-8 text; save the file as UTF-8");

	struct bytes value = value_in_line(text + given);

	parse->value = arena_copy(parse->arena, value.at, value.n);
	given = given < (size_t)size ? given : (size_t)size - 1;
	memcpy(line, text, given);
	line[given] = '\0';
	return line;
}

static int on_pair(void *arg, const char *section, const char *name, UNUSED const char *empty, UNUSED int line)
{
	struct parse *parse = arg;
	struct err err;

	if (*section && strcasecmp(section, "waldo") != 0)
		err_set(&err, ERR_INVALID, "settings are not grouped; remove the [%s] line above", section);
	else if (settings_set(parse->settings, name, parse->value, parse->arena, &err))
		return 1;
	fail_line(parse, arena_text(parse->arena, err.text));
	return 0;
}

bool settings_read(struct settings *settings, struct bytes contents, const char *file, struct arena *arena,
                   struct err *err)
{
	OWNED(buf) struct buf text = {0};

	encoding_decode_file(contents, &text);

	struct parse parse = {settings, arena, buf_bytes(&text)};
	int bad = ini_parse_stream(next_line, &parse, on_pair, &parse);

	if (settings->version > CONFIG_VERSION)
		return err_set(err, ERR_CONFLICT, "%s is for a later release of waldo; upgrade to use it", file);
	if (bad && bad != parse.failed_line)
		return err_set(err, ERR_CONFIG, "%s, line %d: expected name = value", file, bad);
	return !parse.failed_line || err_set(err, ERR_CONFIG, "%s, line %d: %s", file, parse.failed_line, parse.why);
}
