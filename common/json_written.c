/* JSON as people write and paste it. */
#include "common/json.h"
#include "common/text.h"

#define SPACE " \t\r\n"
#define NO_BREAK_SPACE "\xc2\xa0"

/* Of what starts here and counts as white space. A comment that never ends is left for the parser to refuse. */
static size_t extra_length(const char *at)
{
	if (str_starts(at, "//") || str_starts(at, "```"))
		return strcspn(at, "\r\n");
	if (str_starts(at, "/*") && strstr(at + 2, "*/"))
		return (size_t)(strstr(at + 2, "*/") + 2 - at);
	if (str_starts(at, UTF8_BOM))
		return strlen(UTF8_BOM);
	return str_starts(at, NO_BREAK_SPACE) ? strlen(NO_BREAK_SPACE) : 0;
}

static char *closing_quote(char *at)
{
	for (at++; *at && *at != '"'; at++)
		at += *at == '\\' && at[1];
	return *at ? at : at - 1;
}

void json_blank_extras(struct bytes text, struct buf *out)
{
	size_t start = out->n;
	char *last = NULL, *comma = NULL; /* the latest of the JSON itself; that, if it is a comma after a value */

	buf_add(out, text.at, text.n);
	for (char *at = out->at ? out->at + start : NULL; at && *at;) {
		size_t n = extra_length(at);

		if (!n && *at == '/')
			return;
		if (n || strchr(SPACE, *at)) {
			for (char *end = at + (n ?: 1); at < end; at++)
				*at = (char)(strchr(SPACE, *at) ? *at : ' ');
			continue;
		}
		if (comma && (*at == '}' || *at == ']'))
			*comma = ' ';
		comma = *at == ',' && last && !strchr("{[,:", *last) ? at : NULL;
		last = *at == '"' ? closing_quote(at) : at;
		at = last + 1;
	}
}

json_t *json_parse_blanked(const struct buf *text, struct err *err)
{
	if (strspn(buf_text(text), SPACE) == text->n)
		return json_object();

	json_error_t problem;
	json_t *json = json_loadb(text->at, text->n, JSON_REJECT_DUPLICATES, &problem);

	if (json)
		return json;

	char *near = strstr(problem.text, " near '");
	bool curly = near && (strstr(near, "\xe2\x80\x9c") || strstr(near, "\xe2\x80\x9d"));

	if (near && json_error_code(&problem) != json_error_duplicate_key)
		*near = '\0';
	if (memchr(text->at, '\0', text->n) || json_error_code(&problem) == json_error_invalid_utf8)
		err_set(err, ERR_INVALID, "line %d is not UTF-8 text; save the file as UTF-8", problem.line);
	else if (json_error_code(&problem) == json_error_null_character)
		err_set(err, ERR_INVALID, "line %d has a \\u0000, which no value can hold", problem.line);
	else
		err_set(err, ERR_INVALID, "invalid JSON at line %d, column %d: %s", problem.line, problem.column,
		        curly ? "that is a curly quote; use a straight one, \"" : problem.text);
	return NULL;
}
