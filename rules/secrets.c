/* Telling a credential by its name or its form. */
#include "rules/secrets.h"

#include <ctype.h>

#include "rules/lists.h"

extern const char rules_data_secret_names_txt[], rules_data_secret_values_txt[], rules_data_ordinary_values_txt[];

enum { MAX_NAME = 128, MIN_TOKEN = 20, MAX_WORD = 12, MAX_NUMBER = 8, MAX_CONSONANTS = 4 };

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define SMALL_LETTERS "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"

/* The set of letters in a text, so that most patterns are ruled out without being tried. */
static uint32_t letters_of(const char *text)
{
	uint32_t letters = 0;

	for (; *text; text++)
		if (*text >= 'A' && *text <= 'Z')
			letters |= 1U << (*text - 'A');
	return letters;
}

struct secret_signs secret_signs(struct arena *arena)
{
	struct secret_signs signs = {
	        .names = list_entries(rules_data_secret_names_txt, (struct strs){0}, arena),
	        .prefixes = list_entries(rules_data_secret_values_txt, (struct strs){0}, arena),
	        .ordinary = list_entries(rules_data_ordinary_values_txt, (struct strs){0}, arena),
	};

	signs.letters = arena_list(arena, signs.names.n, sizeof(*signs.letters));
	for (size_t i = 0; i < signs.names.n; i++)
		signs.letters[i] = letters_of(signs.names.at[i]);
	return signs;
}

bool name_looks_secret(const struct secret_signs *signs, struct bytes name)
{
	char plain[MAX_NAME + 1];
	size_t n = name.n < MAX_NAME ? name.n : MAX_NAME;

	for (size_t i = 0; i < n; i++) {
		unsigned char c = (unsigned char)name.at[name.n - n + i];

		plain[i] = (char)(isalnum(c) ? toupper(c) : '_');
	}
	plain[n] = '\0';

	uint32_t letters = letters_of(plain);

	for (size_t i = 0; i < signs->names.n; i++) {
		const char *pattern = signs->names.at[i];

		if (!(signs->letters[i] & ~letters) && glob_matches(pattern + (*pattern == '!'), plain))
			return *pattern != '!';
	}
	return false;
}

struct bytes url_credential(const char *text)
{
	while ((text = strstr(text, "://"))) {
		text += strlen("://");

		size_t n = strcspn(text, "/ \t\r\n");

		while (n && text[n - 1] != '@')
			n--;

		const char *colon = memchr(text, ':', n);

		if (colon)
			return (struct bytes){colon + 1, (size_t)(text + n - colon) - 2};
		if (n > MIN_TOKEN)
			return (struct bytes){text, n - 1};
	}
	return (struct bytes){0};
}

bool begins_as_token(const struct secret_signs *signs, struct bytes word)
{
	FOR_EACH (prefix, signs->prefixes)
		if (word.n >= MIN_TOKEN && **prefix == *word.at && str_starts(word.at, *prefix))
			return true;
	return false;
}

static bool names_credential(struct bytes name)
{
	OWNED(mem) char *text = xformat("%.*s", (int)name.n, name.at);

	return globs_match(STRS("*password", "*passwd", "pwd", "*secret", "*token", "*apikey", "*api_key", "accountkey",
	                        "*accesskey", "sig", "_auth"),
	                   text);
}

/* What ends a value that has no quotes: the mark that stands between it and its neighbours. */
static const char *value_ends(const char *text, const char *name)
{
	if (name == text)
		return strchr(text, ';') ? ";\r\n" : "& \r\n";
	if (name[-1] == ';' || (name - text > 1 && name[-2] == ';'))
		return ";\r\n";
	return name[-1] == ' ' ? " \r\n" : "& \r\n";
}

struct bytes named_credential(const char *text, const char *from)
{
	for (const char *sign = from; (sign = strchr(sign, '=')); sign++) {
		const char *name = sign, *value = sign + 1;

		while (name > text && (isalnum((unsigned char)name[-1]) || strchr("_.-", name[-1])))
			name--;
		if ((name > text && !strchr("?&; ", name[-1])) ||
		    !names_credential((struct bytes){name, (size_t)(sign - name)}))
			continue;

		bool quoted = *value && strchr("\"'{", *value);
		const char *quote = *value == '{' ? "}" : *value == '"' ? "\"" : "'";
		size_t n = strcspn(value + quoted, quoted ? quote : value_ends(text, name));

		if (n)
			return (struct bytes){value + quoted, n};
	}
	return (struct bytes){0};
}

bool is_ordinary(const struct secret_signs *signs, struct bytes value)
{
	OWNED(mem) char *text = xformat("%.*s", (int)value.n, value.at);

	return (*text == '$' &&
	        (!text[1 + strspn(text + 1, CAPITALS DIGITS "_")] || !text[1 + strspn(text + 1, SMALL_LETTERS "_")])) ||
	       globs_match(signs->ordinary, text);
}

bool is_common(struct bytes value)
{
	size_t small = 0, capitals = 0, digits = 0, consonants = 0;

	for (size_t i = 0; i < value.n && consonants <= MAX_CONSONANTS; i++) {
		unsigned char c = (unsigned char)value.at[i];

		small += islower(c) || (!i && isupper(c));
		capitals += isupper(c) != 0;
		digits += isdigit(c) != 0;
		consonants = isalpha(c) && !strchr("aeiouy", tolower(c)) ? consonants + 1 : 0;
	}
	if (digits == value.n)
		return digits <= MAX_NUMBER;
	return (small == value.n || capitals == value.n) && value.n <= MAX_WORD && consonants <= MAX_CONSONANTS;
}

struct bytes credential_in(const struct secret_signs *signs, const char *text)
{
	struct bytes found = url_credential(text);

	if (found.at)
		return found;
	for (found.at = text; (found = named_credential(text, found.at + found.n)).at && is_ordinary(signs, found);)
		continue;
	return found;
}

bool looks_secret(const struct secret_signs *signs, struct bytes name, const char *value)
{
	return *value && (name_looks_secret(signs, name) || begins_as_token(signs, bytes_of(value)) ||
	                  credential_in(signs, value).at);
}

/* Git's and a proxy's variables are not missed: commands get others in their place. */
struct strs withheld_names(const struct secret_signs *signs, struct strs env, struct arena *arena)
{
	struct strs names = {0};

	FOR_EACH (entry, env) {
		struct bytes name = {*entry, strspn(*entry, CAPITALS SMALL_LETTERS DIGITS "_")};

		if (name.n && name.at[name.n] == '=' && looks_secret(signs, name, *entry + name.n + 1) &&
		    !globs_match(STRS("GIT_CONFIG_*", "WALDO_*", "http_proxy=*", "https_proxy=*", "all_proxy=*"),
		                 *entry))
			strs_add(arena, &names, arena_copy(arena, name.at, name.n));
	}
	return names;
}
