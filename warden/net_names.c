/* Names as a command sees them. */
#include "warden/net_names.h"

#define STAND_INS_MAX 65000
#define STAND_IN_BITS 16

#define DNS_HEADER 12
#define DNS_TYPE_A 1
#define DNS_TYPE_AAAA 28
#define DNS_IS_REPLY 0x80
#define DNS_RECURSION_AVAILABLE 0x80
#define DNS_REFUSED 5

static struct address stand_in(size_t index)
{
	return address_of_v4((uint8_t[]){127, 87, (index + 1) >> 8, (index + 1) & 0xff});
}

static bool has_stand_in(struct strs granted, size_t index, struct host *host)
{
	return index < granted.n && index < STAND_INS_MAX && host_parse(bytes_of(granted.at[index]), host, IGNORED) &&
	       !host->literal && !host_is_loopback(host);
}

bool names_standing_for(struct strs granted, struct address address, struct host *host)
{
	size_t number = address.bytes[14] << 8 | address.bytes[15];
	struct host named;

	if (!address_within(address, stand_in(0), STAND_IN_BITS) || !has_stand_in(granted, number - 1, &named))
		return false;
	named.port = host->port;
	*host = named;
	return true;
}

/* The first grant of the name, or granted.n. */
static size_t index_of(struct strs granted, const char *name)
{
	size_t i = 0, n = strlen(name);
	struct host host;

	while (i < granted.n && !(str_starts(granted.at[i], name) && (!granted.at[i][n] || granted.at[i][n] == ':') &&
	                          has_stand_in(granted, i, &host)))
		i++;
	return i;
}

bool names_granted(struct strs granted, const struct host *host)
{
	return index_of(granted, host->name) < granted.n;
}

/* Takes the next line from `text`, less its comment. */
static struct bytes next_line(struct bytes *text)
{
	const char *end = memchr(text->at, '\n', text->n);
	struct bytes line = {text->at, end ? (size_t)(end - text->at) : text->n};
	const char *comment = memchr(line.at, '#', line.n);

	*text = (struct bytes){text->at + line.n + !!end, text->n - line.n - !!end};
	return (struct bytes){line.at, comment ? (size_t)(comment - line.at) : line.n};
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

static struct bytes next_word(struct bytes *line)
{
	size_t start = 0, end;

	while (start < line->n && is_blank(line->at[start]))
		start++;
	for (end = start; end < line->n && !is_blank(line->at[end]);)
		end++;

	struct bytes word = {line->at + start, end - start};
	*line = (struct bytes){line->at + end, line->n - end};
	return word;
}

/* A real entry would be offered beside the stand-in, and refused. */
static void add_without_granted(struct strs granted, struct bytes line, struct buf *out)
{
	struct bytes address = next_word(&line), word;
	size_t start = out->n, bare = start + address.n;
	struct host host;

	buf_add(out, address.at, address.n);
	while ((word = next_word(&line)).n) {
		if (host_parse(word, &host, IGNORED) && names_granted(granted, &host))
			continue;
		buf_puts(out, " ");
		buf_add(out, word.at, word.n);
	}
	if (out->n == bare)
		buf_truncate(out, start);
	else
		buf_puts(out, "\n");
}

void names_hosts_file(struct strs granted, struct bytes real, struct buf *out)
{
	char address[ADDRESS_TEXT_SIZE];
	struct host host;

	for (size_t i = 0; i < granted.n; i++) {
		if (!has_stand_in(granted, i, &host) || index_of(granted, host.name) != i)
			continue;
		address_text(stand_in(i), address);
		buf_printf(out, "%s %s %s.\n", address, host.name, host.name);
	}
	while (real.n)
		add_without_granted(granted, next_line(&real), out);
}

bool names_asked(struct bytes query, struct host *host)
{
	OWNED(buf) struct buf name = {0};
	const uint8_t *bytes = (const uint8_t *)query.at;
	size_t at = DNS_HEADER;

	for (; at < query.n && bytes[at] && bytes[at] < query.n - at; at += 1 + bytes[at]) {
		buf_add(&name, bytes + at + 1, bytes[at]);
		buf_puts(&name, ".");
	}
	if (at + 3 > query.n || bytes[at] || (bytes[2] & DNS_IS_REPLY))
		return false;

	int type = bytes[at + 1] << 8 | bytes[at + 2];
	return (type == DNS_TYPE_A || type == DNS_TYPE_AAAA) && host_parse(buf_bytes(&name), host, IGNORED);
}

void names_refuse(char *query, size_t n)
{
	if (n < DNS_HEADER)
		return;
	query[2] = (char)(query[2] | DNS_IS_REPLY);
	query[3] = (char)(DNS_RECURSION_AVAILABLE | DNS_REFUSED);
}

/* Where the name would end without the domain, or 0 if it is not in that domain. */
static size_t length_without(const char *name, struct bytes word)
{
	struct host domain;

	if (!host_parse(word, &domain, IGNORED))
		return 0;

	size_t n = strlen(name), m = strlen(domain.name);
	return n > m && name[n - m - 1] == '.' && str_eq(name + n - m, domain.name) ? n - m - 1 : 0;
}

void names_unsearch(struct bytes resolv_conf, struct host *host)
{
	size_t shortest = strlen(host->name);

	while (resolv_conf.n) {
		struct bytes line = next_line(&resolv_conf), word = next_word(&line);

		if (!bytes_eq(word, bytes_of("search")) && !bytes_eq(word, bytes_of("domain")))
			continue;
		while ((word = next_word(&line)).n) {
			size_t n = length_without(host->name, word);

			if (n < shortest && memchr(host->name, '.', n))
				shortest = n;
		}
	}
	host->name[shortest] = '\0';
}
