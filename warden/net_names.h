/* Names as a command sees them: each granted one stands for an address in 127.87.0.0/16. Pure. */
#pragma once

#include "common/buf.h"
#include "rules/host.h"

#define DNS_MESSAGE_MAX 512

/* Appends a hosts file: the granted names, then `real` without them. */
void names_hosts_file(struct strs granted, struct bytes real, struct buf *out);

/* If the address stands for a granted name, makes that the name of `host`, which keeps its port. */
bool names_standing_for(struct strs granted, struct address address, struct host *host);

/* Whether the name is granted on any port. */
bool names_granted(struct strs granted, const struct host *host);

/* The host whose address a DNS query asks for. False for any other message. */
bool names_asked(struct bytes query, struct host *host);

/* Turns a query into the reply that refuses it. */
void names_refuse(char *query, size_t n);

/* Removes a search domain of `resolv_conf` that a resolver added to a name that was whole already. */
void names_unsearch(struct bytes resolv_conf, struct host *host);
