#include "journal/git/git_ignore.h"

#include "rules/lists.h"

static size_t count_slashes(const char *text)
{
	size_t n = 0;

	while ((text = strchr(text, '/')))
		n++, text++;
	return n;
}

static bool cut_end(char *text, const char *end)
{
	size_t n = strlen(text), length = strlen(end);
	bool ends = n > length && str_eq(text + n - length, end);

	if (ends)
		text[n - length] = '\0';
	return ends;
}

/* Of git's wildcards only stars are understood, and a negation that may apply does. */
static enum ignoring take_line(char *line, const char *rest, enum ignoring so_far)
{
	bool negated = *line == '!';

	while (cut_end(line, " "))
		;

	bool contents = cut_end(line, "/*") || cut_end(line, "/**");

	cut_end(line, "/");
	if (negated)
		return so_far == IGNORES_CONTENTS || strstr(line, path_name(rest)) || strpbrk(line, "?[\\") ||
		                       glob_matches(path_name(line + 1), path_name(rest))
		               ? IGNORES_NOTHING
		               : so_far;

	bool anchored = contents || strchr(line, '/');
	const char *pattern = line + (*line == '/');
	bool fits =
	        strstr(pattern, "**")
	                ? glob_matches(pattern, rest) || (str_starts(pattern, "**/") && glob_matches(pattern + 3, rest))
	                : count_slashes(pattern) == count_slashes(rest) && glob_matches(pattern, rest);

	if (!str_eq(path_name(line), path_name(rest)) || (anchored && !fits))
		return so_far;
	return contents ? IGNORES_CONTENTS : IGNORES_FOLDER;
}

enum ignoring git_ignore_apply(struct bytes text, const char *rest, enum ignoring so_far)
{
	OWNED(arena) struct arena arena = {0};
	struct strs lines =
	        list_entries(arena_format(&arena, "%.*s\n", (int)text.n, text.at), (struct strs){0}, &arena);

	FOR_EACH (line, lines)
		so_far = take_line(arena_text(&arena, *line), rest, so_far);
	return so_far;
}
