/* The gate's use of the system's resolver and of TCP. Its sockets never block. */
#pragma once

#include "common/os/os.h"
#include "proto/messages.h"
#include "rules/address.h"

#define TCP_ADDRESSES_MAX 16
#define TCP_AGAIN ((int64_t)-2)

struct addresses {
	struct address at[TCP_ADDRESSES_MAX];
	size_t n;
};

/* Blocks, and is safe on any thread. The best address comes first. */
bool tcp_resolve(const char *name, struct addresses *addresses, struct err *err);

/* Once the socket is writable, tcp_outcome says how it went. Each sets `err` unless it returns WAY_OPEN. */
enum way tcp_connect(struct address address, int port, os_handle *handle, struct err *err);
enum way tcp_outcome(os_handle socket, struct err *err);

/* The number of bytes moved, TCP_AGAIN, or -1 on failure. tcp_read gives 0 at the end. */
int64_t tcp_read(os_handle socket, void *into, size_t n);
int64_t tcp_write(os_handle socket, struct bytes bytes);

void tcp_end_writing(os_handle socket);

/* Closes it so that the peer sees a failure and not an orderly end. */
void tcp_reset(os_handle *socket);
