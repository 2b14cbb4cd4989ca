/* Hosts as grants spell them: "*", "name", "name:port" or "[v6]:port". Pure. */
#pragma once

#include "common/arena.h"
#include "common/err.h"
#include "rules/address.h"

#define HOST_NAME_SIZE 254

/* Tells a command which hosts it was granted, separated by commas. */
#define HOSTS_VARIABLE "WALDO_HOSTS"

/* The one spelling that is shown, stored and compared. A name with no port stands for 80 and 443.
 * An http or https URL stands for its host and port. */
const char *host_canonical(const char *text, struct arena *arena, struct err *err);

/* The same, or *.example.org for every name below that one. */
#define HOST_WILDCARD "*."
const char *host_pattern(const char *text, struct arena *arena, struct err *err);

/* What a person would grant for a connection to a canonical host and port: both of the web's ports, or both of the
 * loopback's addresses. */
const char *host_scope(const char *text, struct arena *arena);

/* The canonical host and port of an http or https URL. */
const char *host_of_url(const char *url, struct arena *arena, struct err *err);

/* Both are canonical. "localhost" covers 127.0.0.1 and [::1]. */
bool host_covers(const char *granted, const char *asked);

struct host {
	char name[HOST_NAME_SIZE]; /* in lower case; an address has no brackets */
	int port;                  /* 0 if none was given */
	bool literal;              /* `name` spells `address` */
	struct address address;
};

/* Takes any form but "*" and a URL. */
bool host_parse(struct bytes text, struct host *host, struct err *err);
struct host host_of_address(struct address address, int port);
const char *host_text(const struct host *host, struct arena *arena);

/* The part of an http or https URL that names the host, and the user and password before it. */
bool url_authority(const char *url, struct bytes *credentials, struct host *host, struct err *err);

/* Whether it is this machine by its very spelling, so that no resolver is asked. */
bool host_is_loopback(const struct host *host);

bool hosts_cover(struct strs granted, const struct host *asked);

/* Whether a granted name may lead to this address: a public one, or one that is granted itself. */
bool hosts_permit_resolved(struct strs granted, struct address address, int port);
