/* Names as a command sees them. */
#include "warden/net_names.h"

#include <stdio.h>
#include <strings.h>

#define STAND_INS_MAX 65000
#define STAND_IN_BITS 16

#define DNS_HEADER 12
#define DNS_TYPE_AND_CLASS 4
#define DNS_TYPE_A 1
#define DNS_TYPE_AAAA 28
#define DNS_IS_REPLY 0x80
#define DNS_RECURSION_DESIRED 1
#define DNS_RECURSION_AVAILABLE 0x80
#define DNS_REFUSED 5

static struct address numbered(size_t number)
{
	return address_of_v4((uint8_t[]){127, 87, number >> 8, number & 0xff});
}

void stand_ins_release(struct stand_ins *stand_ins)
{
	table_release(&stand_ins->numbers);
	table_release(&stand_ins->private_addresses);
	arena_release(&stand_ins->arena);
}

bool stand_in_for(struct stand_ins *stand_ins, const char *name, struct address *address)
{
	size_t number = (uintptr_t)table_get(&stand_ins->numbers, 0, name);

	if (!number && stand_ins->names.n < STAND_INS_MAX) {
		strs_add(&stand_ins->arena, &stand_ins->names, arena_text(&stand_ins->arena, name));
		number = stand_ins->names.n;
		table_set(&stand_ins->numbers, 0, stand_ins->names.at[number - 1], (void *)(uintptr_t)number);
	}
	*address = numbered(number);
	return number;
}

bool stand_in_name(const struct stand_ins *stand_ins, struct address address, struct host *host)
{
	size_t number = address.bytes[14] << 8 | address.bytes[15];

	if (!address_within(address, numbered(0), STAND_IN_BITS) || !number || number > stand_ins->names.n)
		return false;
	*host = (struct host){.port = host->port};
	snprintf(host->name, sizeof(host->name), "%s", stand_ins->names.at[number - 1]);
	return true;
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

static bool is_remote_name(struct bytes word, struct host *host)
{
	return host_parse(word, host, IGNORED) && !host->literal && !host_is_loopback(host);
}

/* A hosts file as it is being written. */
struct listing {
	struct stand_ins *stand_ins;
	struct strs granted;
	const char *own;
	struct table listed;
	struct buf *out;
};

/* Each name is listed once. False if it has no stand-in. */
static bool add_stand_in(struct listing *listing, const char *name)
{
	char text[ADDRESS_TEXT_SIZE];
	struct address address;

	if (!stand_in_for(listing->stand_ins, name, &address))
		return false;
	int64_t number = address.bytes[14] << 8 | address.bytes[15];

	address_text(address, text);
	if (!table_number(&listing->listed, number))
		buf_printf(listing->out, "%s %s %s. # waldo's stand-in\n", text, name, name);
	table_set_number(&listing->listed, number, 1);
	return true;
}

static bool is_granted(struct strs granted, const char *name)
{
	size_t n = strlen(name);

	FOR_EACH (host, granted)
		if (str_starts(*host, name) && (!(*host)[n] || (*host)[n] == ':'))
			return true;
	return false;
}

/* Every hosts file names some of IPv6's groups, which are no machines. */
static bool is_another_machine(const struct host *at)
{
	enum address_class class = address_classify(at->address);

	return at->literal && class != ADDRESS_LOOPBACK && (class == ADDRESS_PUBLIC || address_is_v4(at->address));
}

static void note_private(struct stand_ins *stand_ins, const char *name, const struct host *at)
{
	if (address_classify(at->address) != ADDRESS_PUBLIC && !table_get(&stand_ins->private_addresses, 0, name))
		table_set(&stand_ins->private_addresses, 0, arena_text(&stand_ins->arena, name),
		          arena_text(&stand_ins->arena, at->name));
}

/* A real entry would be offered beside the stand-in, so it stays only as a comment. */
static void add_entry(struct listing *listing, struct bytes line)
{
	struct bytes real = next_word(&line), word;
	struct host at, host;
	bool remote = host_parse(real, &at, IGNORED) && is_another_machine(&at);

	while ((word = next_word(&line)).n) {
		bool replaced = is_remote_name(word, &host) &&
		                ((remote && strcasecmp(host.name, listing->own) != 0) ||
		                 is_granted(listing->granted, host.name)) &&
		                add_stand_in(listing, host.name);

		if (replaced && remote)
			note_private(listing->stand_ins, host.name, &at);
		buf_printf(listing->out, "%s%.*s %.*s\n", replaced ? "# " : "", (int)real.n, real.at, (int)word.n,
		           word.at);
	}
}

bool names_hosts_file(struct stand_ins *stand_ins, struct strs granted, const char *own, struct bytes real,
                      struct buf *out)
{
	struct listing listing = {stand_ins, granted, own, .out = out};
	struct host host;

	FOR_EACH (text, granted)
		if (is_remote_name(bytes_of(*text), &host))
			add_stand_in(&listing, host.name);
	while (real.n)
		add_entry(&listing, next_line(&real));

	bool any = listing.listed.n;

	table_release(&listing.listed);
	return any;
}

/* Where the query's name ends, which its type and class follow; 0 if it is malformed. */
static size_t end_of_name(struct bytes query, struct buf *name)
{
	const uint8_t *bytes = (const uint8_t *)query.at;
	size_t at = DNS_HEADER;

	for (; at < query.n && bytes[at] && bytes[at] < query.n - at; at += 1 + bytes[at]) {
		buf_add(name, bytes + at + 1, bytes[at]);
		buf_puts(name, ".");
	}
	return at + 1 + DNS_TYPE_AND_CLASS > query.n || bytes[at] || (bytes[2] & DNS_IS_REPLY) ? 0 : at + 1;
}

static int type_at(struct bytes query, size_t at)
{
	return (uint8_t)query.at[at] << 8 | (uint8_t)query.at[at + 1];
}

bool names_asked(struct bytes query, struct host *host)
{
	OWNED(buf) struct buf name = {0};
	size_t end = end_of_name(query, &name);

	return end && (type_at(query, end) == DNS_TYPE_A || type_at(query, end) == DNS_TYPE_AAAA) &&
	       is_remote_name(buf_bytes(&name), host);
}

/* A stand-in is an IPv4 address, so a query for another kind is told that there is none. */
void names_reply(struct bytes query, const struct address *address, struct buf *out)
{
	static const uint8_t record[] = {0xc0, DNS_HEADER, 0, DNS_TYPE_A, 0, 1, 0, 0, 0, 60, 0, 4};
	OWNED(buf) struct buf name = {0};
	size_t end = end_of_name(query, &name);
	bool answers = end && address && type_at(query, end) == DNS_TYPE_A;

	if (!end)
		return;
	buf_add(out, query.at, 2);
	buf_add(out,
	        (uint8_t[]){DNS_IS_REPLY | (query.at[2] & DNS_RECURSION_DESIRED),
	                    DNS_RECURSION_AVAILABLE | (address ? 0 : DNS_REFUSED), 0, 1, 0, answers, 0, 0, 0, 0},
	        DNS_HEADER - 2);
	buf_add(out, query.at + DNS_HEADER, end + DNS_TYPE_AND_CLASS - DNS_HEADER);
	if (answers) {
		buf_add(out, record, sizeof(record));
		buf_add(out, address->bytes + sizeof(address->bytes) - 4, 4);
	}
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

bool names_unsearch(struct bytes resolv_conf, struct host *host)
{
	size_t shortest = strlen(host->name);
	bool searched = false;

	while (resolv_conf.n) {
		struct bytes line = next_line(&resolv_conf), word = next_word(&line);

		if (!bytes_eq(word, bytes_of("search")) && !bytes_eq(word, bytes_of("domain")))
			continue;
		while ((word = next_word(&line)).n) {
			size_t n = length_without(host->name, word);

			searched |= n > 0;
			if (n < shortest && memchr(host->name, '.', n))
				shortest = n;
		}
	}
	host->name[shortest] = '\0';
	return searched;
}
