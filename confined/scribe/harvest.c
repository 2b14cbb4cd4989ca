#include "confined/scribe/harvest.h"

#include <ctype.h>
#include <strings.h>

#define URL_SEPARATORS "/?&=@:#;"
#define RANDOM_RUN 20 /* letters and digits in a row that no word or version has */
#define MAX_LEAD 32

/* Lower-case words, with white space between them. */
extern const char confined_scribe_data_plain_names_txt[];

static bool listed(const char *list, struct bytes word)
{
	for (size_t n; *(list += strspn(list, " \r\n")); list += n)
		if ((n = strcspn(list, " \r\n")) == word.n && strncasecmp(word.at, list, n) == 0)
			return true;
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

/* The last word says what the value is: TOKEN_TTL is plain, and URL_SIGNING_KEY is not. */
static bool is_plain_name(const char *name)
{
	struct bytes last = {0};

	while (next_word(&name, &last))
		if (listed("public publishable", last))
			return true;
	return listed(confined_scribe_data_plain_names_txt, last);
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

void harvest_password(struct harvest *harvest, struct bytes lead, struct bytes value)
{
	size_t shown = !is_common(value) ? 0 : lead.n < MAX_LEAD ? lead.n : MAX_LEAD;

	if (!value.n || is_ordinary(&harvest->signs, value) || (is_common(value) && !shown))
		return;
	*LIST_PUSH(harvest->arena, harvest->secrets) =
	        (struct mask_value){arena_format(harvest->arena, "%.*s%.*s", (int)shown,
	                                         shown ? lead.at + lead.n - shown : "", (int)value.n, value.at),
	                            (int64_t)shown};
}

static void add_part(struct harvest *harvest, const char *value, const char *from, const char *to)
{
	harvest_password(harvest, (struct bytes){value, (size_t)(from - value)},
	                 (struct bytes){from, (size_t)(to - from)});
}

/* A password may hold any character unescaped, but so may a parameter. */
static const char *user_end(const char *authority)
{
	const char *end = named_credential(authority, authority).at, *at = NULL;

	while ((authority = strchr(authority, '@')) && (!end || authority < end))
		at = authority++;
	return at;
}

/* Of an address, only the password and any token are secret; the host stays readable. A Sentry DSN has its key in
 * the user's place, and a web hook at the end of its path. */
static void add_url_secrets(struct harvest *harvest, const char *url, bool named_secret)
{
	const char *rest = strstr(url, "://") + strlen("://"), *host = user_end(rest), *last = strrchr(rest, '/');
	const char *colon = host ? memchr(rest, ':', (size_t)(host - rest)) : NULL;
	size_t known = harvest->secrets.n;

	if (colon)
		add_part(harvest, url, colon + 1, host);
	else if (host && rest + strcspn(rest, "/?") > host && (named_secret || strstr(host, "sentry")))
		add_part(harvest, url, rest, host);
	for (size_t n; *(rest += strspn(rest, URL_SEPARATORS)); rest += n) {
		n = strcspn(rest, URL_SEPARATORS);
		if (looks_random((struct bytes){rest, n}))
			add_part(harvest, url, rest, rest + n);
	}
	if (named_secret && known == harvest->secrets.n && last && strlen(last) > RANDOM_RUN &&
	    !last[1 + strcspn(last + 1, "-_.?")])
		add_part(harvest, url, last + 1, last + strlen(last));
}

/* user:password@tcp(host)/name for Go's MySQL driver, and jdbc:oracle:thin:user/password@host. */
static void add_driver_password(struct harvest *harvest, const char *value)
{
	const char *host = strrchr(value, '@');
	bool oracle = str_starts(value, "jdbc:oracle:");

	if (!host || !(oracle || str_starts(host, "@tcp(") || str_starts(host, "@unix(")))
		return;

	const char *before = memchr(value, oracle ? '/' : ':', (size_t)(host - value));

	if (before)
		add_part(harvest, value, before + 1, host);
}

void harvest_setting(struct harvest *harvest, const char *name, struct bytes lead, const char *value)
{
	const char *scheme_end = value + strspn(value, "abcdefghijklmnopqrstuvwxyz+-.:0123456789");
	bool named_secret = name_looks_secret(&harvest->signs, bytes_of(name));
	size_t known = harvest->secrets.n;

	for (struct bytes part = {value}; (part = named_credential(value, part.at + part.n)).at;)
		add_part(harvest, value, part.at, part.at + part.n);
	add_driver_password(harvest, value);

	bool has_parts = harvest->secrets.n > known;

	if (scheme_end > value && str_starts(scheme_end - 1, "://"))
		add_url_secrets(harvest, value, named_secret);
	else if (!is_plain_name(name) &&
	         (named_secret || url_credential(value).at || begins_as_token(&harvest->signs, bytes_of(value)) ||
	          (!has_parts && looks_random(bytes_of(value)))))
		harvest_password(harvest, lead, bytes_of(value));
}
