/* Addresses as the kernel takes them. */
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "rules/address.h"

struct sockname {
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
		struct sockaddr_un local;
		struct sockaddr_storage room;
	};
	socklen_t size;
};

/* `family` is AF_INET6, or AF_INET for an IPv4 address. */
struct sockname sockname_of(int family, struct address address, int port);

/* False if it is not a whole IP address. */
bool sockname_read(const struct sockname *name, struct address *address, int *port);
