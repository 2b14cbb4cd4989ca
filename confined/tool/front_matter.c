#include "confined/tool/front_matter.h"

#include <ctype.h>

#include "common/buf.h"

#define BLANKS " \t"
#define SPACE " \t\n"

static const char *next_line(const char *at)
{
	at += strcspn(at, "\n");
	return at + (*at == '\n');
}

static bool is_fence(const char *line)
{
	return str_starts(line, "---") && strchr("\n", line[strspn(line, "-" BLANKS)]);
}

/* What follows the colon, if the line is this key's. */
static const char *after_key(const char *line, const char *key)
{
	for (; *key; key++, line++)
		if (tolower((unsigned char)*line) != *key)
			return NULL;
	line += strspn(line, BLANKS);
	return *line == ':' ? line + 1 + strspn(line + 1, BLANKS) : NULL;
}

static void add_character(struct buf *value, char c)
{
	if (!strchr(SPACE, c))
		buf_add(value, &c, 1);
	else if (value->n && value->at[value->n - 1] != ' ')
		buf_puts(value, " ");
}

/* False if the quotes do not enclose the whole value, which is then taken as it stands. */
static bool add_quoted(struct buf *value, const char *at, const char *end)
{
	char quote = *at++;

	for (; at < end; at++) {
		if (at + 1 < end && (quote == '"' ? *at == '\\' : *at == quote && at[1] == quote))
			add_character(value, (char)(strchr("nrt", *++at) ? ' ' : *at));
		else if (*at != quote)
			add_character(value, *at);
		else
			return strchr("#\n", at[1 + strspn(at + 1, BLANKS)]);
	}
	return false;
}

static void add_plain(struct buf *value, const char *at, const char *end, bool has_comments)
{
	for (; at < end; at++) {
		if (has_comments && *at == '#' && strchr(SPACE, at[-1]))
			at += strcspn(at, "\n") - 1;
		else
			add_character(value, *at);
	}
}

/* A value goes on over the lines that are indented or empty. */
static const char *value_at(const char *at, struct arena *arena)
{
	OWNED(buf) struct buf value = {0};
	const char *end = next_line(at);
	bool block = *at == '>' || *at == '|';

	while (*end && strchr(SPACE, *end))
		end = next_line(end);
	at = block ? next_line(at) : at + strspn(at, SPACE);
	if (block || at >= end || !strchr("\"'", *at) || !add_quoted(&value, at, end)) {
		buf_truncate(&value, 0);
		add_plain(&value, at, end, !block);
	}
	if (value.n && value.at[value.n - 1] == ' ')
		buf_truncate(&value, value.n - 1);
	return value.n ? arena_text(arena, value.at) : NULL;
}

const char *front_matter_get(const char *text, const char *key, struct arena *arena)
{
	const char *line = text + strspn(text, SPACE), *value;

	if (!is_fence(line))
		return NULL;
	for (line = next_line(line); *line && !is_fence(line); line = next_line(line))
		if ((value = after_key(line, key)))
			return value_at(value, arena);
	return NULL;
}
