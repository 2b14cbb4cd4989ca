/* Names as a command sees them: each stands for an address in 127.87.0.0/16, so that nothing leaves until it connects.
 * Pure. */
#pragma once

#include "common/buf.h"
#include "journal/fs/table.h"
#include "rules/host.h"

#define DNS_MESSAGE_MAX 512

/* `{0}` has none. */
struct stand_ins {
	struct arena arena;
	struct strs names;
	struct table numbers;
	struct table private_addresses; /* by name: what the hosts file has, as text */
};

void stand_ins_release(struct stand_ins *stand_ins);

/* False once they have run out. */
bool stand_in_for(struct stand_ins *stand_ins, const char *name, struct address *address);

/* If the address stands for a name, makes that the name of `host`, which keeps its port. */
bool stand_in_name(const struct stand_ins *stand_ins, struct address address, struct host *host);

/* Appends a hosts file in which the granted names, and those that `real` has for other machines than `own`, have
 * stand-ins. False if there are none, so that `real` will do. */
bool names_hosts_file(struct stand_ins *stand_ins, struct strs granted, const char *own, struct bytes real,
                      struct buf *out);

/* The host whose address a DNS query asks for. False for any other message. */
bool names_asked(struct bytes query, struct host *host);

/* Appends the reply to a query. With no `address` it is a refusal. */
void names_reply(struct bytes query, const struct address *address, struct buf *out);

/* Removes a search domain of `resolv_conf` that a resolver added to a name that was whole already. Returns
 * whether it is in such a domain at all. */
bool names_unsearch(struct bytes resolv_conf, struct host *host);
