/* IP addresses, and how far each one reaches. Pure. */
#pragma once

#include "common/base.h"

#define ADDRESS_TEXT_SIZE 46

/* An IPv4 address is held in its mapped form, ::ffff:a.b.c.d, so that it has one spelling. */
struct address {
	uint8_t bytes[16];
};

enum address_class {
	ADDRESS_PUBLIC,
	ADDRESS_LOOPBACK,
	ADDRESS_UNSPECIFIED, /* as a destination, it means the loopback */
	ADDRESS_PRIVATE,
	ADDRESS_LINK_LOCAL,
	ADDRESS_RESERVED, /* multicast, broadcast, documentation and all else that is not routed */
};

/* Takes dotted decimal or IPv6 text; no octal, short forms or zones. */
bool address_parse(const char *text, struct address *address);
void address_text(struct address address, char text[ADDRESS_TEXT_SIZE]);

struct address address_of_v4(const void *four_bytes);
struct address address_loopback(bool v4);
bool address_is_v4(struct address address);
bool address_equal(struct address a, struct address b);

/* Whether the first `bits` are the same, counted in the network's own family. */
bool address_within(struct address address, struct address network, long bits);

/* An IPv6 address that carries an IPv4 one (NAT64, 6to4) is public only if that one is. */
enum address_class address_classify(struct address address);
