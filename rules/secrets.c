/* Telling a credential by its name or its form. */
#include "rules/secrets.h"

#include <ctype.h>

#include "rules/lists.h"

extern const char rules_data_secret_names_txt[], rules_data_secret_values_txt[];

enum { MAX_NAME = 128, MIN_TOKEN = 20 };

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

bool looks_secret(const struct secret_signs *signs, struct bytes name, const char *value)
{
	return *value &&
	       (name_looks_secret(signs, name) || begins_as_token(signs, bytes_of(value)) || url_credential(value).at);
}
