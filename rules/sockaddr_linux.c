/* Addresses as the kernel takes them. */
#include "rules/sockaddr_linux.h"

struct sockname sockname_of(int family, struct address address, int port)
{
	struct sockname name = {.room.ss_family = family, .size = family == AF_INET ? sizeof name.v4 : sizeof name.v6};

	if (family == AF_INET) {
		name.v4.sin_port = htons(port);
		memcpy(&name.v4.sin_addr, address.bytes + sizeof address - sizeof name.v4.sin_addr,
		       sizeof name.v4.sin_addr);
	} else {
		name.v6.sin6_port = htons(port);
		memcpy(&name.v6.sin6_addr, address.bytes, sizeof address.bytes);
	}
	return name;
}

bool sockname_read(const struct sockname *name, struct address *address, int *port)
{
	if (name->any.sa_family == AF_INET && name->size >= sizeof name->v4) {
		*address = address_of_v4(&name->v4.sin_addr);
		*port = ntohs(name->v4.sin_port);
		return true;
	}
	if (name->any.sa_family == AF_INET6 && name->size >= offsetof(struct sockaddr_in6, sin6_scope_id)) {
		memcpy(address->bytes, &name->v6.sin6_addr, sizeof address->bytes);
		*port = ntohs(name->v6.sin6_port);
		return true;
	}
	return false;
}
