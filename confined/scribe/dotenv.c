/* The variables in a .env file, or in a script that sets them. */
#include <strings.h>

#include "confined/scribe/harvest.h"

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

/* A line that is commented out counts too: that is where last month's key is kept. */
static void take_line(struct harvest *harvest, const char **rest)
{
	struct arena *arena = harvest->arena;
	bool commented = **rest == '#';
	const char *start = *rest + strspn(*rest, "#" BLANKS), *name = past_keywords(start);
	bool set = name > start;

	name += set && *name == '"'; /* set "NAME=value" */

	size_t n = strcspn(name, "=:" BLANKS LINE_ENDS);
	const char *sign = name + n + strspn(name + n, BLANKS);
	bool has_sign = *sign == '=' || (*sign == ':' && !commented);

	if (!n || (!has_sign && (!set || commented)))
		return;
	*rest = sign + has_sign + strspn(sign + has_sign, BLANKS);

	const char *plain = arena_copy(arena, name, n);
	struct bytes lead = {name, (size_t)(*rest - name) + (**rest && strchr("\"'`", **rest))};
	const char *value = take_value(rest, commented, arena);

	harvest_setting(harvest, plain, lead, value);
	if (is_common(bytes_of(value)) && lead.n > n + 1) /* as `env` prints it */
		harvest_setting(harvest, plain, bytes_of(arena_format(arena, "%s=", plain)), value);
	if (strchr(value, '\\'))
		harvest_setting(harvest, plain, lead, unescaped(value, arena));
}

/* Each secret as it is written, and also as a program reads it where that differs. */
void harvest_dotenv(struct harvest *harvest, const char *text)
{
	for (; *(text += strspn(text, BLANKS LINE_ENDS)); text += strcspn(text, LINE_ENDS))
		take_line(harvest, &text);
}
