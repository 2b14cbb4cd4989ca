#include "rules/git_patterns.h"

#include <ctype.h>

#include "common/text.h"
#include "rules/lists.h"

static const struct {
	const char *name;
	int (*has)(int c);
} classes[] = {{"[:alnum:]", isalnum}, {"[:alpha:]", isalpha}, {"[:blank:]", isblank}, {"[:cntrl:]", iscntrl},
               {"[:digit:]", isdigit}, {"[:graph:]", isgraph}, {"[:lower:]", islower}, {"[:print:]", isprint},
               {"[:punct:]", ispunct}, {"[:space:]", isspace}, {"[:upper:]", isupper}, {"[:xdigit:]", isxdigit}};

static void add_line(char *line, size_t n, struct arena *arena, struct git_patterns *patterns)
{
	struct git_pattern pattern = {.negated = *line == '!'};

	n -= n && line[n - 1] == '\r';
	while (n && line[n - 1] == ' ' && (n < 2 || line[n - 2] != '\\'))
		n--;
	pattern.only_folders = n && line[n - 1] == '/';
	line[n - pattern.only_folders] = '\0';
	if (*line == '#')
		return;
	line += pattern.negated;
	pattern.anchored = strchr(line, '/');
	pattern.glob = bytes_of(line + (*line == '/'));
	if (pattern.glob.n)
		*LIST_PUSH(arena, *patterns) = pattern;
}

struct git_patterns git_patterns_parse(struct bytes text, struct arena *arena)
{
	struct git_patterns patterns = {0};

	text = bytes_less_bom(text);
	for (char *line = arena_copy(arena, text.at, text.n), *next; *line; line = next) {
		size_t n = strcspn(line, "\n");

		next = line + n + (line[n] != '\0');
		add_line(line, n, arena, &patterns);
	}
	return patterns;
}

static unsigned char take_byte(const char **glob)
{
	*glob += **glob == '\\' && (*glob)[1];
	return (unsigned char)*(*glob)++;
}

/* One member of a set: a class, a range or a byte. */
static bool take_member(const char **glob, unsigned char c)
{
	for (size_t i = 0; **glob == '[' && i < countof(classes); i++) {
		if (str_starts(*glob, classes[i].name)) {
			*glob += strlen(classes[i].name);
			return classes[i].has(c);
		}
	}

	unsigned char low = take_byte(glob);

	if (**glob != '-' || !(*glob)[1] || (*glob)[1] == ']')
		return c == low;
	++*glob;
	return (c <= take_byte(glob) && c >= low) || c == low;
}

/* What follows the part of `glob` that stands for one byte, if that is `c`; else NULL. */
static const char *past_byte(const char *glob, unsigned char c)
{
	if (*glob != '[')
		return *glob == '?' ? glob + 1 : *glob && take_byte(&glob) == c ? glob : NULL;

	bool negated = glob[1] == '!' || glob[1] == '^', found = false;
	const char *first = glob += 1 + negated;

	while (*glob && (*glob != ']' || glob == first))
		found |= take_member(&glob, c);
	return *glob && found != negated ? glob + 1 : NULL;
}

static bool ends_name(char c)
{
	return !c || c == '/';
}

/* Where in `glob` the part ends that matches the first name of `path`; NULL if it does not match. */
static const char *past_name(const char *glob, const char *path)
{
	const char *after_star = NULL, *retry = NULL;

	while (!ends_name(*path)) {
		if (*glob == '*') {
			after_star = ++glob;
			retry = path;
		} else if ((glob = past_byte(glob, (unsigned char)*path))) {
			path++;
		} else if (after_star) {
			glob = after_star;
			path = ++retry;
		} else {
			return NULL;
		}
	}
	while (*glob == '*')
		glob++;
	return ends_name(*glob) ? glob : NULL;
}

/* As past_name goes back only to its last star, this goes back only to its last two. */
static bool path_matches(const char *glob, const char *path)
{
	const char *after_stars = NULL, *retry = NULL;

	for (;;) {
		size_t stars = *glob == '*' ? strspn(glob, "*") : 0;

		if (stars >= 2 && ends_name(glob[stars])) {
			if (!glob[stars])
				return true;
			after_stars = glob += stars + 1;
			retry = path;
			continue;
		}

		const char *end = past_name(glob, path), *slash = end ? strchr(path, '/') : NULL;

		if (end && !*end && !slash)
			return true;
		if (end && *end && slash) {
			glob = end + 1;
			path = slash + 1;
		} else if (retry && (retry = strchr(retry, '/'))) {
			glob = after_stars;
			path = ++retry;
		} else {
			return false;
		}
	}
}

const struct git_pattern *git_patterns_match(struct git_patterns patterns, const char *rest, bool is_folder)
{
	const char *name = path_name(rest), *end = name + strlen(name);

	while (patterns.n-- && end > name) {
		const struct git_pattern *pattern = &patterns.at[patterns.n];
		char last = pattern->glob.at[pattern->glob.n - 1];
		bool may_fit = last == end[-1] || last == '*' || last == '?' || last == ']';

		if (may_fit && (is_folder || !pattern->only_folders) &&
		    (pattern->anchored ? path_matches(pattern->glob.at, rest)
		                       : past_name(pattern->glob.at, name) != NULL))
			return pattern;
	}
	return NULL;
}
