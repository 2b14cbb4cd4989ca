/* Which values in a .env file are secrets. */
#include <ctype.h>

#include "common/os/encoding.h"
#include "confined/scribe/reading.h"
#include "rules/secrets.h"

#define BLANKS " \t"
#define LINE_ENDS "\r\n"
#define URL_SEPARATORS "/?&=@:#"
#define DIGITS "0123456789"
#define RANDOM_RUN 20 /* letters and digits in a row that no word or version has */

/* Each is lower-case words, with white space between them. */
extern const char confined_scribe_data_ordinary_values_txt[];
extern const char confined_scribe_data_plain_names_txt[];

struct harvest {
	struct arena *arena;
	struct secret_signs signs;
	struct strs secrets;
};

static bool same_word(const char *a, const char *lower, size_t n)
{
	for (size_t i = 0; i < n; i++)
		if (tolower((unsigned char)a[i]) != lower[i])
			return false;
	return true;
}

/* A listed word that starts with '*' matches any that ends so. */
static bool listed(const char *list, struct bytes word)
{
	for (size_t n; *(list += strspn(list, " " LINE_ENDS)); list += n) {
		n = strcspn(list, " " LINE_ENDS);
		if (*list == '*' ? word.n >= n - 1 && same_word(word.at + word.n - (n - 1), list + 1, n - 1)
		                 : word.n == n && same_word(word.at, list, n))
			return true;
	}
	return false;
}

/* Takes the next run of letters; a capital after a small letter starts a new one. */
static bool next_word(const char **rest, struct bytes *word)
{
	const unsigned char *at = (const unsigned char *)*rest;
	size_t n = 1;

	while (*at && !isalpha(*at))
		at++;
	if (!*at)
		return false;
	while (isalpha(at[n]) && !(isupper(at[n]) && islower(at[n - 1])))
		n++;
	*word = (struct bytes){(const char *)at, n};
	*rest = word->at + n;
	return true;
}

static bool has_word(const char *name, const char *list)
{
	for (struct bytes word; next_word(&name, &word);)
		if (listed(list, word))
			return true;
	return false;
}

/* The last word says what the value is: TOKEN_TTL is plain, and URL_SIGNING_KEY is not. */
static bool is_plain_name(const char *name)
{
	struct bytes last = {0};

	if (has_word(name, "public publishable"))
		return true;
	while (next_word(&name, &last))
		continue;
	return listed(confined_scribe_data_plain_names_txt, last);
}

static bool is_ordinary(const char *value)
{
	bool reference = str_starts(value, "${") || str_starts(value, "$(") ||
	                 (value[0] == '$' && !value[1 + strspn(value + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS)]);

	return reference || str_starts(value, "./") || str_starts(value, "~/") ||
	       listed(confined_scribe_data_ordinary_values_txt, bytes_of(value));
}

static bool looks_random(struct bytes text)
{
	size_t letters = 0, digits = 0;

	for (size_t i = 0; i < text.n; i++) {
		if (isalpha((unsigned char)text.at[i]))
			letters++;
		else if (isdigit((unsigned char)text.at[i]))
			digits++;
		else
			letters = digits = 0;
		if (letters && digits && letters + digits >= RANDOM_RUN)
			return true;
	}
	return false;
}

static void keep(struct harvest *harvest, struct bytes value)
{
	const char *text = arena_copy(harvest->arena, value.at, value.n);

	if (!is_ordinary(text))
		strs_add(harvest->arena, &harvest->secrets, text);
}

/* Of an address, only the password and any token are secret; the host stays readable. */
static void add_url_secrets(struct harvest *harvest, const char *rest)
{
	const char *host = strrchr(rest, '@');
	const char *colon = host ? memchr(rest, ':', (size_t)(host - rest)) : NULL;

	if (colon)
		keep(harvest, (struct bytes){colon + 1, (size_t)(host - colon - 1)});
	for (size_t n; *(rest += strspn(rest, URL_SEPARATORS)); rest += n) {
		n = strcspn(rest, URL_SEPARATORS);
		if (looks_random((struct bytes){rest, n}))
			keep(harvest, (struct bytes){rest, n});
	}
}

static void consider(struct harvest *harvest, const char *name, const char *value)
{
	const char *scheme_end = value + strspn(value, "abcdefghijklmnopqrstuvwxyz+-.:" DIGITS);

	if (scheme_end > value && str_starts(scheme_end - 1, "://"))
		add_url_secrets(harvest, scheme_end + 2);
	else if (!is_plain_name(name) &&
	         (looks_secret(&harvest->signs, bytes_of(name), value) || looks_random(bytes_of(value))))
		keep(harvest, bytes_of(value));
}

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

/* A line that is commented out counts too: that is where last month's key is kept. */
static void take_line(struct harvest *harvest, const char **rest)
{
	struct arena *arena = harvest->arena;
	bool commented = **rest == '#';
	const char *name = *rest + strspn(*rest, "#" BLANKS);

	if (same_word(name, "export", 6) && name[6] && strchr(BLANKS, name[6]))
		name += 6 + strspn(name + 6, BLANKS);

	size_t n = strcspn(name, "=:" BLANKS LINE_ENDS);
	const char *sign = name + n + strspn(name + n, BLANKS);

	if (!n || (*sign != '=' && (*sign != ':' || commented)))
		return;
	name = arena_copy(arena, name, n);
	*rest = sign + 1 + strspn(sign + 1, BLANKS);

	const char *value = take_value(rest, commented, arena);

	consider(harvest, name, value);
	if (strchr(value, '\\'))
		consider(harvest, name, unescaped(value, arena));
}

/* Each secret as it is written, and also as a program reads it where that differs. */
bool read_dotenv(const struct read_text *request, struct arena *arena, struct text_read *reading,
                 UNUSED struct err *err)
{
	OWNED(buf) struct buf text = {0};
	struct harvest harvest = {arena, secret_signs(arena)};

	if (!has_word(request->name ?: "", "example sample template dist"))
		encoding_decode_file(request->text, &text);
	for (const char *at = buf_text(&text); *(at += strspn(at, BLANKS LINE_ENDS)); at += strcspn(at, LINE_ENDS))
		take_line(&harvest, &at);
	reading->values = harvest.secrets;
	return true;
}
