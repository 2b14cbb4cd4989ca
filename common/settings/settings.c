#include "common/settings/settings.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <strings.h>

/* As Debian builds it. Where the library passes no line number, none is read. */
#define INI_HANDLER_LINENO 1
#include <ini.h>

#include "common/os/file.h"
#include "common/text.h"

#define CONFIG_VERSION 1
#define CONFIG_MAX_BYTES MIB

static const struct setting table[] = {
#define SETTING(name, type, fallback, variable, help) \
	{#name, SETTING_##type, fallback, variable, help, offsetof(struct settings, name)},
#include "common/settings/all.def"
#undef SETTING
};

struct setting_table settings_table(void)
{
	return (struct setting_table){table, countof(table)};
}

const struct setting *setting_find(const char *name, struct err *err)
{
	OWNED(mem) char *plain = xstrdup(name);
	const char *names[countof(table)];

	for (char *c = plain; *c; c++)
		*c = (char)(*c == '-' ? '_' : tolower((unsigned char)*c));
	for (size_t i = 0; i < countof(table); i++) {
		if (str_eq(table[i].name, plain))
			return &table[i];
		names[i] = table[i].name;
	}

	const char *closest = text_closest(plain, (struct strs){names, countof(names)});

	if (closest)
		err_set(err, ERR_INVALID, "there is no setting \"%s\"; did you mean \"%s\"?", name, closest);
	else
		err_set(err, ERR_INVALID, "there is no setting \"%s\"; `waldo config` lists them", name);
	return NULL;
}

static bool is_one_of(const char *text, struct strs words)
{
	FOR_EACH (word, words)
		if (strcasecmp(text, *word) == 0)
			return true;
	return false;
}

static int64_t size_unit(const char *suffix)
{
	static const char letters[] = "KMGT";
	const char *letter = *suffix ? strchr(letters, toupper((unsigned char)*suffix)) : NULL;

	if (!is_one_of(suffix + (letter != NULL), letter ? STRS("", "B", "iB") : STRS("", "B")))
		return 0;
	return letter ? KIB << (10 * (letter - letters)) : 1;
}

static bool parse_number(const char *text, bool size, int64_t *number)
{
	char *end;

	errno = 0;
	int64_t value = strtoll(text, &end, 10);
	int64_t unit = size ? size_unit(end + strspn(end, " ")) : !*end;

	/* A count is multiplied into milliseconds, and must not overflow there. */
	return isdigit((unsigned char)*text) && !errno && unit && (size || value <= INT32_MAX) &&
	       !__builtin_mul_overflow(value, unit, number);
}

/* Without the spaces, or the quotes, that people put around a value. */
static const char *trimmed(const char *text, size_t n, struct arena *arena)
{
	for (; n && isspace((unsigned char)*text); n--)
		text++;
	while (n && isspace((unsigned char)text[n - 1]))
		n--;
	if (n >= 2 && (*text == '"' || *text == '\'') && memchr(text + 1, *text, n - 1) == text + n - 1)
		return arena_copy(arena, text + 1, n - 2);
	return arena_copy(arena, text, n);
}

static void add_items(struct strs *list, const char *text, struct arena *arena)
{
	struct strs parts = strs_split(text, ",", arena);

	FOR_EACH (part, parts) {
		const char *item = trimmed(*part, strlen(*part), arena);

		if (*item && !strs_has(*list, item))
			strs_add(arena, list, item);
	}
}

static bool assign(struct settings *settings, const struct setting *setting, const char *value, struct arena *arena,
                   struct err *err)
{
	void *slot = (char *)settings + setting->offset;

	value = trimmed(value, strlen(value), arena);
	switch (setting->type) {
	case SETTING_TEXT:
		*(const char **)slot = *value ? value : NULL;
		return true;
	case SETTING_LIST:
		add_items(slot, value, arena);
		return true;
	case SETTING_COUNT:
		return parse_number(value, false, slot) ||
		       err_set(err, ERR_INVALID, "%s takes a whole number, not \"%s\"", setting->name, value);
	case SETTING_SIZE:
		return parse_number(value, true, slot) ||
		       err_set(err, ERR_INVALID, "%s takes a size such as 512K, 64M or 2G, not \"%s\"", setting->name,
		               value);
	default:
		*(bool *)slot = is_one_of(value, STRS("yes", "true", "on", "1"));
		return *(bool *)slot || is_one_of(value, STRS("no", "false", "off", "0")) ||
		       err_set(err, ERR_INVALID, "%s takes yes or no, not \"%s\"", setting->name, value);
	}
}

bool settings_set(struct settings *settings, const char *name, const char *value, struct arena *arena, struct err *err)
{
	const struct setting *setting = setting_find(name, err);

	return setting && assign(settings, setting, value, arena, err);
}

struct parse {
	struct settings *settings;
	struct arena *arena;
	struct bytes rest;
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

/* A no-break space, pasted from a web page, is a space; and # starts a comment wherever ; does. */
static void normalise(char *line)
{
	for (char *at = line; *at; at++) {
		if (str_starts(at, "\xc2\xa0"))
			at[0] = at[1] = ' ';
		else if (*at == '#' && at > line && isblank((unsigned char)at[-1]))
			*at = ';';
	}
}

/* Feeds inih a line at a time, unindented: it would take an indented one for a continuation, and
 * silently split a long one. */
static char *next_line(char *line, int size, void *arg)
{
	struct parse *parse = arg;
	struct bytes *rest = &parse->rest;

	for (; rest->n && (*rest->at == ' ' || *rest->at == '\t'); rest->n--)
		rest->at++;
	if (!rest->n)
		return NULL;

	const char *start = rest->at, *end = memchr(start, '\n', rest->n);
	size_t n = end ? (size_t)(end + 1 - start) : rest->n;

	parse->line++;
	*rest = (struct bytes){start + n, rest->n - n};
	if (n > 2 && memchr(start, '\r', n - 2) && !memchr(start, '\0', n))
		return fail_line(parse, "a line ends with CR alone; save the file with LF or CRLF line ends");
	if (*start == '#' || *start == ';')
		n = 0;
	else if (memchr(start, '\0', n))
		return fail_line(parse, "this is not UTF-8 text; save the file as UTF-8");
	else if (n >= (size_t)size)
		return fail_line(parse,
		                 arena_format(parse->arena,
		                              "a line holds at most %d bytes; a list can go on in another", size - 3));
	memcpy(line, start, n);
	line[n] = '\0';
	normalise(line);
	return line;
}

static int on_pair(void *arg, const char *section, const char *name, const char *value, UNUSED int line)
{
	struct parse *parse = arg;
	struct err err;

	if (!is_one_of(section, STRS("", "waldo")))
		err_set(&err, ERR_INVALID, "settings are not grouped; remove the [%s] line above", section);
	else if (settings_set(parse->settings, name, value, parse->arena, &err))
		return 1;
	fail_line(parse, arena_text(parse->arena, err.text));
	return 0;
}

static bool load_file(struct settings *settings, const char *file, struct arena *arena, struct err *err)
{
	OWNED(buf) struct buf text = {0};

	if (!file_read(file, CONFIG_MAX_BYTES, &text, err))
		return err->code == ERR_NOT_FOUND;

	struct parse parse = {settings, arena, buf_bytes(&text)};
	int bad = ini_parse_stream(next_line, &parse, on_pair, &parse);

	if (settings->version > CONFIG_VERSION)
		return err_set(err, ERR_CONFLICT, "%s is for a later release of waldo; upgrade to use it", file);
	if (bad && bad != parse.failed_line)
		return err_set(err, ERR_CONFIG, "%s, line %d: expected name = value", file, bad);
	return !parse.failed_line || err_set(err, ERR_CONFIG, "%s, line %d: %s", file, parse.failed_line, parse.why);
}

bool settings_load(struct settings *settings, const char *file, struct strs env, struct strs flags, struct arena *arena,
                   struct err *err)
{
	*settings = (struct settings){0};
	for (size_t i = 0; i < countof(table); i++)
		if (!assign(settings, &table[i], table[i].fallback, arena, err))
			return false;
	if (file && !load_file(settings, file, arena, err))
		return false;
	for (size_t i = 0; i < countof(table); i++) {
		const char *value = table[i].variable ? env_get(env, table[i].variable) : NULL;

		if (!str_empty(value) && !assign(settings, &table[i], value, arena, err))
			return err_context(err, "%s", table[i].variable);
	}
	FOR_EACH (flag, flags) {
		const char *equals = strchr(*flag, '=');

		if (!equals)
			return err_set(err, ERR_INVALID, "expected name=value, not \"%s\"", *flag);
		if (!settings_set(settings, trimmed(*flag, (size_t)(equals - *flag), arena), equals + 1, arena, err))
			return false;
	}
	return true;
}

static void show_size(int64_t size, struct buf *out)
{
	static const char *const suffixes[] = {"", "K", "M", "G", "T"};
	size_t unit = 0;

	for (; size && size % KIB == 0 && unit + 1 < countof(suffixes); unit++)
		size /= KIB;
	buf_printf(out, "%" PRId64 "%s", size, suffixes[unit]);
}

void settings_show(const struct settings *settings, const struct setting *setting, struct buf *out)
{
	const void *slot = (const char *)settings + setting->offset;
	const struct strs *list = slot;

	switch (setting->type) {
	case SETTING_TEXT:
		buf_puts(out, *(const char *const *)slot ? *(const char *const *)slot : "");
		break;
	case SETTING_COUNT:
		buf_printf(out, "%" PRId64, *(const int64_t *)slot);
		break;
	case SETTING_SIZE:
		show_size(*(const int64_t *)slot, out);
		break;
	case SETTING_SWITCH:
		buf_puts(out, *(const bool *)slot ? "yes" : "no");
		break;
	case SETTING_LIST:
		for (size_t i = 0; i < list->n; i++)
			buf_printf(out, "%s%s", i ? ", " : "", list->at[i]);
		break;
	}
}

struct strs settings_changed(const struct settings *settings, struct arena *arena)
{
	struct strs changed = {0};

	for (size_t i = 0; i < countof(table); i++) {
		OWNED(buf) struct buf value = {0};

		settings_show(settings, &table[i], &value);
		if (!str_eq(buf_text(&value), table[i].fallback))
			strs_add(arena, &changed, arena_format(arena, "%s=%s", table[i].name, buf_text(&value)));
	}
	return changed;
}

static bool names_tool(struct strs patterns, const char *name)
{
	FOR_EACH (pattern, patterns) {
		size_t n = strlen(*pattern);

		if (strncasecmp(*pattern, name, n && (*pattern)[n - 1] == '*' ? n - 1 : n + 1) == 0)
			return true;
	}
	return false;
}

bool tools_allow(struct strs only, struct strs denied, const char *name)
{
	return (!only.n || names_tool(only, name)) && !names_tool(denied, name);
}

bool settings_allow_tool(const struct settings *settings, const char *name)
{
	if (str_eq(name, "search") && !settings->search_service && !settings->search_url)
		return false;
	return tools_allow(settings->tools, settings->tools_denied, name);
}
