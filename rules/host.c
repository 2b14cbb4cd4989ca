/* Hosts as grants spell them. */
#include "rules/host.h"

#include <event2/util.h>

#include "common/text.h"

#define DIGITS "0123456789"
#define LABEL_CHARACTERS "abcdefghijklmnopqrstuvwxyz" DIGITS "-_"
#define LABEL_MAX 63
#define SHOWN_MAX 100
#define HTTP_PORT 80
#define HTTPS_PORT 443

static bool refuse(struct bytes text, const char *why, struct err *err)
{
	OWNED(buf) struct buf shown = {0};

	text_visible_line(&shown, (struct bytes){text.at, text_cut(text, SHOWN_MAX)});
	return err_set(err, ERR_INVALID, "\"%s\" is not a host: %s", buf_text(&shown), why);
}

static bool parse_port(const char *text, int *port)
{
	size_t n = strspn(text, DIGITS);

	*port = n > 0 && n <= 5 && !text[n] ? (int)strtol(text, NULL, 10) : 0;
	return *port >= 1 && *port <= UINT16_MAX;
}

/* Resolvers read a name that ends in a number, such as 0x7f.1, as an address. */
static bool is_number(const char *label)
{
	return str_starts(label, "0x") ? !label[2 + strspn(label + 2, DIGITS "abcdef")] : !label[strspn(label, DIGITS)];
}

static const char *name_fault(const char *name)
{
	if (strlen(name) >= HOST_NAME_SIZE)
		return "a name has at most 253 characters";
	if (strchr(name, '*'))
		return "name each host, or grant * alone for the whole network";
	for (const char *label = name;; label++) {
		size_t n = strspn(label, LABEL_CHARACTERS);

		if ((unsigned char)label[n] >= 0x80)
			return "write an international name in its xn-- form";
		if (n == 0 || n > LABEL_MAX || label[0] == '-' || (label[n] && label[n] != '.'))
			return "write it as example.com, example.com:22, 192.0.2.1:80 or [::1]:80";
		if (!label[n])
			return is_number(label) ? "write an IPv4 address as four decimal numbers" : NULL;
		label += n;
	}
}

/* Cuts `text` into the name, which it returns, and the port. NULL if the brackets are wrong. */
static char *split(char *text, char **port)
{
	char *colon = strchr(text, ':');

	*port = NULL;
	if (text[0] == '[') {
		char *end = strchr(text, ']');

		if (!end || !colon || colon > end || (end[1] && end[1] != ':'))
			return NULL;
		*port = end[1] ? end + 2 : NULL;
		*end = '\0';
		return text + 1;
	}
	if (colon && !strchr(colon + 1, ':')) {
		*colon = '\0';
		*port = colon + 1;
	}
	return text;
}

bool host_parse(struct bytes text, struct host *host, struct err *err)
{
	char copy[HOST_NAME_SIZE + sizeof ".:65535"] = "", *port;
	struct address address;

	*host = (struct host){0};
	if (text.n == 0 || text.n >= sizeof copy || memchr(text.at, '\0', text.n))
		return refuse(text, "a name has from 1 to 253 characters", err);
	for (size_t i = 0; i < text.n; i++)
		copy[i] = (char)(text.at[i] >= 'A' && text.at[i] <= 'Z' ? text.at[i] - 'A' + 'a' : text.at[i]);

	char *name = split(copy, &port);
	if (!name)
		return refuse(text, "brackets hold an IPv6 address, as in [::1]:80", err);
	if (port && !parse_port(port, &host->port))
		return refuse(text, "a port is a number from 1 to 65535", err);
	if (address_parse(name, &address)) {
		*host = host_of_address(address, host->port);
		return true;
	}

	size_t n = strlen(name);
	if (n > 0 && name[n - 1] == '.')
		name[--n] = '\0';
	const char *fault = name_fault(name);
	if (fault)
		return refuse(text, fault, err);
	memcpy(host->name, name, n + 1);
	return true;
}

struct host host_of_address(struct address address, int port)
{
	struct host host = {.port = port, .literal = true, .address = address};

	if (address_classify(address) == ADDRESS_UNSPECIFIED)
		host.address = address_loopback(address_is_v4(address));
	address_text(host.address, host.name);
	return host;
}

const char *host_text(const struct host *host, struct arena *arena)
{
	const char *name = arena_format(arena, strchr(host->name, ':') ? "[%s]" : "%s", host->name);

	return host->port ? arena_format(arena, "%s:%d", name, host->port) : name;
}

bool url_authority(const char *url, struct bytes *credentials, struct host *host, struct err *err)
{
	bool secure = evutil_ascii_strncasecmp(url, "https://", strlen("https://")) == 0;

	if (!secure && evutil_ascii_strncasecmp(url, "http://", strlen("http://")) != 0)
		return err_set(err, ERR_INVALID, "a URL must begin with http:// or https://");

	const char *start = strchr(url, '/') + 2, *end = start + strcspn(start, "/?#"), *name = end;
	if (memchr(start, '\\', end - start))
		return err_set(err, ERR_INVALID, "the host of a URL cannot hold a backslash; write it as %%5C");
	while (name > start && name[-1] != '@')
		name--;
	*credentials = (struct bytes){start, name > start ? name - 1 - start : 0};
	if (!host_parse((struct bytes){name, end - name}, host, err))
		return false;
	if (!host->port)
		host->port = secure ? HTTPS_PORT : HTTP_PORT;
	return true;
}

const char *host_of_url(const char *url, struct arena *arena, struct err *err)
{
	struct bytes credentials;
	struct host host;

	return url_authority(url, &credentials, &host, err) ? host_text(&host, arena) : NULL;
}

const char *host_canonical(const char *text, struct arena *arena, struct err *err)
{
	struct host host;

	if (str_eq(text, "*"))
		return "*";
	if (strstr(text, "://"))
		return host_of_url(text, arena, err);
	return host_parse(bytes_of(text), &host, err) ? host_text(&host, arena) : NULL;
}

const char *host_pattern(const char *text, struct arena *arena, struct err *err)
{
	struct host host;

	if (!str_starts(text, HOST_WILDCARD))
		return host_canonical(text, arena, err);
	if (!host_parse(bytes_of(text + strlen(HOST_WILDCARD)), &host, err) ||
	    (host.literal && !refuse(bytes_of(text), "an address has nothing below it", err)))
		return NULL;
	return arena_format(arena, HOST_WILDCARD "%s", host_text(&host, arena));
}

const char *host_scope(const char *text, struct arena *arena)
{
	struct host host;

	if (!host_parse(bytes_of(text), &host, IGNORED))
		return text;
	if (host.literal && address_equal(host.address, address_loopback(address_is_v4(host.address))))
		return arena_format(arena, "localhost:%d", host.port);
	if (!host.literal && (host.port == HTTP_PORT || host.port == HTTPS_PORT))
		host.port = 0;
	return host_text(&host, arena);
}

bool host_is_loopback(const struct host *host)
{
	const char *dot = strrchr(host->name, '.');

	if (host->literal)
		return address_classify(host->address) == ADDRESS_LOOPBACK;
	return str_eq(dot ? dot + 1 : host->name, "localhost");
}

static bool is_below(const char *name, const char *domain)
{
	for (const char *dot = name; (dot = strchr(dot, '.'));)
		if (str_eq(++dot, domain))
			return true;
	return false;
}

static bool covers(const struct host *granted, bool below, const struct host *asked)
{
	bool web = asked->port == HTTP_PORT || asked->port == HTTPS_PORT;

	if (granted->port != asked->port && !(granted->port == 0 && web))
		return false;
	if (below)
		return !asked->literal && is_below(asked->name, granted->name);
	if (asked->literal && !granted->literal && host_is_loopback(granted))
		return address_equal(asked->address, address_loopback(address_is_v4(asked->address)));
	return str_eq(granted->name, asked->name);
}

bool hosts_cover(struct strs granted, const struct host *asked)
{
	struct host host;
	struct err err;

	FOR_EACH (text, granted) {
		bool below = str_starts(*text, HOST_WILDCARD);
		const char *name = *text + (below ? strlen(HOST_WILDCARD) : 0);

		if (str_eq(*text, "*") || (host_parse(bytes_of(name), &host, &err) && covers(&host, below, asked)))
			return true;
	}
	return false;
}

bool host_covers(const char *granted, const char *asked)
{
	struct host host;
	struct err err;

	return str_eq(granted, "*") || (host_parse(bytes_of(asked), &host, &err) && hosts_cover(STRS(granted), &host));
}

bool hosts_permit_resolved(struct strs granted, struct address address, int port)
{
	struct host host = host_of_address(address, port);

	return address_classify(address) == ADDRESS_PUBLIC || hosts_cover(granted, &host);
}
