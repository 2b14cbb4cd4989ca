#include "cli/core/config_file.h"

#include <ctype.h>

#include "common/os/file.h"
#include "common/text.h"

#define CONFIG_MAX_BYTES MIB
#define NEW_FILE "# waldo's settings, one name = value a line. `waldo config` lists them all.\nversion = 1\n"

static char folded(char c)
{
	return (char)(c == '-' ? '_' : tolower((unsigned char)c));
}

/* Where the line's value starts, if it sets `name`; else 0. */
static size_t value_offset(const char *line, const char *name)
{
	size_t at = strspn(line, " \t");

	for (; *name; name++, at++)
		if (folded(line[at]) != folded(*name))
			return 0;
	at += strspn(line + at, " \t");
	return line[at] == '=' || line[at] == ':' ? at + 1 + strspn(line + at + 1, " \t") : 0;
}

static bool starts_comment(char c)
{
	return c == ';' || c == '#';
}

/* Where what follows the value starts: spaces and a comment, or the line's end. */
static size_t tail_offset(const char *line, size_t value)
{
	size_t at = value;

	while (line[at] && !strchr("\r\n", line[at]) &&
	       !(starts_comment(line[at]) && isblank((unsigned char)line[at - 1])))
		at++;
	while (at > value && isblank((unsigned char)line[at - 1]))
		at--;
	return at;
}

void config_edit(const char *text, struct config_change change, struct buf *out)
{
	const char *first_end = strchr(text, '\n');
	const char *line_end = first_end && first_end > text && first_end[-1] == '\r' ? "\r\n" : "\n";
	size_t at = (size_t)(bytes_less_bom(bytes_of(text)).at - text);
	bool wanted = change.value != NULL, line_open = false;

	buf_add(out, text, at);
	for (size_t n; text[at]; at += n) {
		OWNED(buf) struct buf line = {0};
		const char *end = strchr(text + at, '\n');

		n = end ? (size_t)(end + 1 - text) - at : strlen(text + at);
		buf_add(&line, text + at, n);

		size_t value = value_offset(line.at, change.name);
		const char *tail = line.at + (value ? tail_offset(line.at, value) : 0);

		if (value && !wanted)
			continue;
		if (value)
			buf_printf(out, "%.*s%s%s%s", (int)value, line.at, change.value,
			           starts_comment(*tail) ? " " : "", tail);
		else
			buf_add(out, line.at, line.n);
		wanted &= !value;
		line_open = !end;
	}
	if (wanted)
		buf_printf(out, "%s%s = %s%s", line_open ? line_end : "", change.name, change.value, line_end);
}

/* The parser has the last word on what a line can hold, so it reads one first. */
static bool reads_back(struct config_change change, const char *draft, struct arena *arena, struct err *err)
{
	const struct setting *setting = setting_find(change.name, err);
	const char *line = arena_format(arena, "%s = %s", change.name, change.value);
	OWNED(buf) struct buf meant = {0}, read = {0};
	struct settings given = {0}, loaded;

	if (!setting || !settings_set(&given, change.name, change.value, arena, err) ||
	    !file_replace_unsynced(draft, bytes_of(line), err))
		return false;

	bool parsed = settings_load(&loaded, draft, (struct strs){0}, (struct strs){0}, arena, IGNORED);

	file_remove(draft, IGNORED);
	settings_show(&given, setting, &meant);
	settings_show(&loaded, setting, &read);
	return (parsed && !strpbrk(line, "\r\n") && str_eq(buf_text(&meant), buf_text(&read))) ||
	       err_set(err, ERR_INVALID,
	               "the config file cannot hold that for %s: a value is one line of under 200 bytes, "
	               "in which \" ;\" or \" #\" would start a comment",
	               setting->name);
}

bool config_save(const struct paths *paths, const struct config_change *changes, size_t n, struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(handle) os_handle lock = NO_HANDLE;
	OWNED(buf) struct buf text = {0};
	const char *draft = arena_format(&arena, "%s/config.draft", paths->state);
	const char *file = path_resolve(NULL, paths->config, &arena, err); /* it may be a link into dotfiles */

	if (!file || !folder_make(paths->config_dir, err) || !folder_make(paths->state, err) ||
	    !file_lock(arena_format(&arena, "%s/config.lock", paths->state), true, &lock, err))
		return false;
	if (file_info(file).kind == FILE_MISSING)
		buf_puts(&text, NEW_FILE);
	else if (!file_read(file, CONFIG_MAX_BYTES, &text, err))
		return false;
	if (strlen(buf_text(&text)) != text.n)
		return err_set(err, ERR_CONFLICT, "%s is not UTF-8 text; save it as UTF-8", file);
	for (size_t i = 0; i < n; i++) {
		struct buf edited = {0};

		if (changes[i].value && !reads_back(changes[i], draft, &arena, err))
			return false;
		config_edit(buf_text(&text), changes[i], &edited);
		buf_release(&text);
		text = edited;
	}
	return file_replace(file, buf_bytes(&text), err);
}
