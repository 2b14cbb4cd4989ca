/* Git's configuration files, read as git reads them: see "Syntax" in git-config(1). */
#include "rules/gitconfig.h"

#include <ctype.h>

#include "common/os/file.h"
#include "common/os/paths.h"
#include "common/text.h"
#include "rules/lists.h"

/* Each setting repeats its section's name, so without a bound memory would grow as the square. */
enum { MAX_NAMES_BYTES = 8 * GIT_CONFIG_MAX_BYTES };

struct reader {
	const char *at, *end;
	size_t names_bytes;
};

/* The end of the text reads as newlines, and CRLF as one. */
static char next(struct reader *reader)
{
	if (reader->at == reader->end)
		return '\n';
	if (reader->at[0] == '\r' && reader->at + 1 < reader->end && reader->at[1] == '\n')
		reader->at++;
	return *reader->at++;
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

static bool in_name(char c)
{
	return isalnum((unsigned char)c) || c == '-';
}

static void add(struct buf *out, int c)
{
	buf_add(out, &(char){(char)c}, 1);
}

static void skip_line(struct reader *reader)
{
	while (next(reader) != '\n')
		continue;
}

static bool read_subsection(struct reader *reader, struct buf *section)
{
	char c;

	while (is_blank(c = next(reader)))
		continue;
	if (c != '"')
		return false;
	add(section, '.');
	while ((c = next(reader)) != '"') {
		if (c == '\\')
			c = next(reader);
		if (c == '\n')
			return false;
		add(section, c);
	}
	return next(reader) == ']';
}

static bool read_section(struct reader *reader, struct buf *section)
{
	char c;

	buf_truncate(section, 0);
	while (in_name(c = next(reader)) || c == '.')
		add(section, tolower((unsigned char)c));
	return section->n && section->at[0] != '.' && (c == ']' || (is_blank(c) && read_subsection(reader, section)));
}

static bool read_escape(struct reader *reader, struct buf *value)
{
	static const char spelled[] = "ntb\\\"", meant[] = "\n\t\b\\\"";
	char c = next(reader);
	const char *known = strchr(spelled, c);

	if (known)
		add(value, meant[known - spelled]);
	return known || c == '\n';
}

static bool read_value(struct reader *reader, struct buf *value)
{
	bool quoted = false;
	size_t kept = 0;

	for (char c; (c = next(reader)) != '\n';) {
		if (!quoted && (c == '#' || c == ';')) {
			skip_line(reader);
			break;
		}
		if (!quoted && is_blank(c)) {
			if (value->n)
				add(value, ' ');
			continue;
		}
		if (c == '"')
			quoted = !quoted;
		else if (c != '\\')
			add(value, c);
		else if (!read_escape(reader, value))
			return false;
		kept = value->n;
	}
	buf_truncate(value, kept);
	return !quoted;
}

static bool read_setting(struct reader *reader, const struct buf *section, struct arena *arena,
                         struct git_config *config)
{
	OWNED(buf) struct buf name = {0};
	OWNED(buf) struct buf value = {0};
	char c;

	buf_add(&name, section->at, section->n);
	add(&name, '.');
	while (in_name(c = next(reader)))
		add(&name, tolower((unsigned char)c));
	if ((config->too_large = (reader->names_bytes += name.n) > MAX_NAMES_BYTES))
		return false;
	while (c == ' ' || c == '\t')
		c = next(reader);
	if (c == '\n')
		buf_puts(&value, "true");
	else if (c != '=' || !read_value(reader, &value))
		return false;
	*LIST_PUSH(arena, *config) =
	        (struct git_setting){arena_text(arena, name.at), arena_text(arena, buf_text(&value))};
	return true;
}

bool git_config_parse(struct bytes text, struct arena *arena, struct git_config *config)
{
	OWNED(buf) struct buf section = {0};
	struct reader reader = {bytes_less_bom(text).at, text.at + text.n};

	*config = (struct git_config){0};
	if (memchr(text.at, '\0', text.n))
		return false;
	while (reader.at < reader.end) {
		if (isalpha((unsigned char)*reader.at)) {
			if (!section.n || !read_setting(&reader, &section, arena, config))
				return false;
			continue;
		}

		char c = next(&reader);

		if (c == '#' || c == ';')
			skip_line(&reader);
		else if (c == '[' ? !read_section(&reader, &section) : c != '\n' && !is_blank(c))
			return false;
	}
	return true;
}

const char *git_pointer(struct bytes text, const char *prefix, const char *folder, struct arena *arena)
{
	while (text.n && (text.at[text.n - 1] == '\n' || text.at[text.n - 1] == '\r'))
		text.n--;

	const char *line = arena_copy(arena, text.at, text.n);

	if (text.n > GIT_POINTER_MAX_BYTES || strlen(line) != text.n || !str_starts(line, prefix))
		return NULL;
	line += strlen(prefix);
	return path_is_absolute(line) ? line : path_join(folder, line, arena);
}

bool git_file_parse(struct bytes text, const char *pointer, struct arena *arena, struct git_config *config)
{
	if (!pointer)
		return git_config_parse(text, arena, config);

	const char *target = git_pointer(text, pointer, ".", arena);

	*config = (struct git_config){0};
	if (target)
		*LIST_PUSH(arena, *config) = (struct git_setting){"core.gitdir", target};
	return target;
}

struct git_config git_file_load(UNUSED void *arg, const char *path, const char *pointer, struct arena *arena)
{
	OWNED(buf) struct buf text = {0};
	struct git_config config = {0};
	struct err err;

	if (file_read(path, GIT_CONFIG_MAX_BYTES, &text, &err))
		git_file_parse(buf_bytes(&text), pointer, arena, &config);
	else
		config.too_large = err.code == ERR_LIMIT;
	return config;
}
