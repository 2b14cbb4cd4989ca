/* The variables in a .env file, or in a script that sets them. */
#include <strings.h>

#include "common/os/encoding.h"
#include "confined/scribe/harvest.h"
#include "confined/scribe/reading.h"

#define BLANKS " \t"
#define LINE_ENDS "\r\n"

static const char *unescaped(const char *value, struct arena *arena)
{
	char *plain = arena_text(arena, value), *to = plain;

	for (; *value; value++) {
		bool escape = value[0] == '\\' && value[1] && strchr("n\"\\$", value[1]);

		value += escape;
		*to++ = (char)(escape && *value == 'n' ? '\n' : *value);
	}
	*to = '\0';
	return plain;
}

static const char *closing_quote(const char *opening)
{
	for (const char *at = opening + 1; *at; at++) {
		if (*at == *opening)
			return at;
		if (*at == '\\' && at[1] && *opening == '"')
			at++;
	}
	return NULL;
}

static const char *take_value(const char **rest, bool commented, struct arena *arena)
{
	const char *at = *rest, *end = *at && strchr("\"'`", *at) && !commented ? closing_quote(at) : NULL;
	size_t n = 0;

	if (end) {
		*rest = end + 1;
		return arena_copy(arena, at + 1, (size_t)(end - at - 1));
	}
	while (at[n] && !strchr(LINE_ENDS, at[n]) && !(at[n] == '#' && strchr(BLANKS, (at + n)[-1])))
		n++;
	while (n && strchr(BLANKS "\"'", at[n - 1]))
		n--;
	for (; n && strchr("\"'", *at); n--)
		at++;
	return arena_copy(arena, at, n);
}

/* Passes what a shell, cmd or PowerShell puts before a variable's name. */
static const char *past_keywords(const char *at)
{
	struct strs keywords = STRS("export", "set", "@set", "setx", "setenv", "declare", "readonly", "rem", "::");
	const char *start = at;

	for (size_t n; (n = strcspn(at, BLANKS LINE_ENDS)) && at[n] && strchr(BLANKS, at[n]);
	     at += n + strspn(at + n, BLANKS)) {
		bool known = at > start && *at == '-';

		FOR_EACH (keyword, keywords)
			known |= strlen(*keyword) == n && strncasecmp(at, *keyword, n) == 0;
		if (!known)
			break;
	}
	return strncasecmp(at, "$env:", strlen("$env:")) == 0 ? at + strlen("$env:") : at;
}

struct assignment {
	const char *name, *value; /* `value` as it is written, less its quotes */
	struct bytes lead;        /* from the name to the value */
	bool commented;
};

static bool take_line(const char **rest, struct arena *arena, struct assignment *line)
{
	bool commented = **rest == '#';
	const char *start = *rest + strspn(*rest, "#" BLANKS), *name = past_keywords(start);
	bool set = name > start;

	name += set && *name == '"'; /* set "NAME=value" */

	size_t n = strcspn(name, "=:" BLANKS LINE_ENDS);
	const char *sign = name + n + strspn(name + n, BLANKS);
	bool has_sign = *sign == '=' || (*sign == ':' && !commented);

	if (!n || (!has_sign && (!set || commented)))
		return false;
	*rest = sign + has_sign + strspn(sign + has_sign, BLANKS);
	line->name = arena_copy(arena, name, n);
	line->lead = (struct bytes){name, (size_t)(*rest - name) + (**rest && strchr("\"'`", **rest))};
	line->value = take_value(rest, commented, arena);
	line->commented = commented;
	return true;
}

static bool next_assignment(const char **rest, struct arena *arena, struct assignment *line)
{
	bool found = false;

	for (; !found && *(*rest += strspn(*rest, BLANKS LINE_ENDS)); *rest += strcspn(*rest, LINE_ENDS))
		found = take_line(rest, arena, line);
	return found;
}

/* Each secret as it is written, and also as a program reads it where that differs. A line that is commented out counts
 * too: that is where last month's key is kept. */
void harvest_dotenv(struct harvest *harvest, const char *text)
{
	struct arena *arena = harvest->arena;

	for (struct assignment line; next_assignment(&text, arena, &line);) {
		harvest_setting(harvest, line.name, line.lead, line.value);
		if (is_common(bytes_of(line.value)) && line.lead.n > strlen(line.name) + 1) /* as `env` prints it */
			harvest_setting(harvest, line.name, bytes_of(arena_format(arena, "%s=", line.name)),
			                line.value);
		if (strchr(line.value, '\\'))
			harvest_setting(harvest, line.name, line.lead, unescaped(line.value, arena));
	}
}

bool read_variables(const struct read_text *request, struct arena *arena, struct text_read *reading, struct err *err)
{
	OWNED(buf) struct buf decoded = {0};

	encoding_decode_file(request->text, &decoded);

	const char *text = buf_text(&decoded);

	if (strlen(text) != decoded.n)
		return err_set(err, ERR_INVALID, "this is not text; save it as UTF-8");
	for (struct assignment line; next_assignment(&text, arena, &line);) {
		const char *value = line.lead.at[line.lead.n - 1] == '"' ? unescaped(line.value, arena) : line.value;

		if (!line.commented)
			strs_add(arena, &reading->values, arena_format(arena, "%s=%s", line.name, value));
	}
	return true;
}
