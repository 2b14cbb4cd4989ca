/* IP addresses, and how far each one reaches. */
#include "rules/address.h"

#include <event2/util.h>

#define V4_OFFSET 12

struct range {
	uint8_t prefix[16];
	int bits;
	enum address_class class;
	int v4_at; /* where an embedded IPv4 address begins, or 0 */
};

/* From IANA's special-purpose address registries. In each table the first match decides. */
static const struct range v4_ranges[] = {
        {{0, 0, 0, 0}, 32, ADDRESS_UNSPECIFIED},
        {{0}, 8, ADDRESS_RESERVED},
        {{10}, 8, ADDRESS_PRIVATE},
        {{100, 64}, 10, ADDRESS_PRIVATE},
        {{127}, 8, ADDRESS_LOOPBACK},
        {{168, 63, 129, 16}, 32, ADDRESS_LINK_LOCAL}, /* Azure's host agent, though it looks public */
        {{169, 254}, 16, ADDRESS_LINK_LOCAL},
        {{172, 16}, 12, ADDRESS_PRIVATE},
        {{192, 0, 0}, 24, ADDRESS_RESERVED},
        {{192, 0, 2}, 24, ADDRESS_RESERVED},
        {{192, 88, 99}, 24, ADDRESS_RESERVED},
        {{192, 168}, 16, ADDRESS_PRIVATE},
        {{198, 18}, 15, ADDRESS_PRIVATE},
        {{198, 51, 100}, 24, ADDRESS_RESERVED},
        {{203, 0, 113}, 24, ADDRESS_RESERVED},
        {{224}, 3, ADDRESS_RESERVED},
        {{0}, 0, ADDRESS_PUBLIC},
};

static const struct range v6_ranges[] = {
        {{0}, 128, ADDRESS_UNSPECIFIED},
        {{[15] = 1}, 128, ADDRESS_LOOPBACK},
        {{0x00, 0x64, 0xff, 0x9b}, 96, ADDRESS_PUBLIC, .v4_at = 12},
        {{0x20, 0x01, 0x00}, 23, ADDRESS_RESERVED},
        {{0x20, 0x01, 0x0d, 0xb8}, 32, ADDRESS_RESERVED},
        {{0x20, 0x02}, 16, ADDRESS_PUBLIC, .v4_at = 2},
        {{0x3f, 0xff}, 20, ADDRESS_RESERVED},
        {{0x20}, 3, ADDRESS_PUBLIC},
        {{0xfc}, 7, ADDRESS_PRIVATE},
        {{0xfe, 0x80}, 10, ADDRESS_LINK_LOCAL},
        {{0}, 0, ADDRESS_RESERVED},
};

static bool has_prefix(const uint8_t *bytes, const uint8_t *prefix, int bits)
{
	int whole = bits / 8, rest = bits % 8;

	return memcmp(bytes, prefix, whole) == 0 && (rest == 0 || (bytes[whole] ^ prefix[whole]) >> (8 - rest) == 0);
}

bool address_within(struct address address, struct address network, long bits)
{
	int skipped = address_is_v4(network) ? V4_OFFSET * 8 : 0;

	return bits >= 0 && bits <= 128 - skipped && has_prefix(address.bytes, network.bytes, skipped + (int)bits);
}

/* A table's last row matches everything. */
static const struct range *range_of(const uint8_t *bytes, const struct range *table)
{
	while (!has_prefix(bytes, table->prefix, table->bits))
		table++;
	return table;
}

enum address_class address_classify(struct address address)
{
	if (address_is_v4(address))
		return range_of(address.bytes + V4_OFFSET, v4_ranges)->class;

	const struct range *range = range_of(address.bytes, v6_ranges);
	if (range->v4_at && range_of(address.bytes + range->v4_at, v4_ranges)->class != ADDRESS_PUBLIC)
		return ADDRESS_RESERVED;
	return range->class;
}

struct address address_of_v4(const void *four_bytes)
{
	struct address address = {{[10] = 0xff, 0xff}};

	memcpy(address.bytes + V4_OFFSET, four_bytes, 4);
	return address;
}

struct address address_loopback(bool v4)
{
	return v4 ? address_of_v4((uint8_t[]){127, 0, 0, 1}) : (struct address){{[15] = 1}};
}

bool address_is_v4(struct address address)
{
	return address_equal(address, address_of_v4(address.bytes + V4_OFFSET));
}

bool address_equal(struct address a, struct address b)
{
	return memcmp(a.bytes, b.bytes, sizeof a.bytes) == 0;
}

bool address_parse(const char *text, struct address *address)
{
	char spelled[ADDRESS_TEXT_SIZE];
	uint8_t v4[4];

	if (text[strspn(text, "0123456789abcdefABCDEF:.")] || strlen(text) >= ADDRESS_TEXT_SIZE)
		return false;
	if (strchr(text, ':'))
		return evutil_inet_pton(AF_INET6, text, address->bytes) == 1;
	if (evutil_inet_pton(AF_INET, text, v4) != 1)
		return false;

	/* Parsers disagree on whether 010 is ten or eight. */
	*address = address_of_v4(v4);
	address_text(*address, spelled);
	return str_eq(text, spelled);
}

void address_text(struct address address, char text[ADDRESS_TEXT_SIZE])
{
	if (address_is_v4(address))
		evutil_inet_ntop(AF_INET, address.bytes + V4_OFFSET, text, ADDRESS_TEXT_SIZE);
	else
		evutil_inet_ntop(AF_INET6, address.bytes, text, ADDRESS_TEXT_SIZE);
}
