/* AWS's Signature Version 4. libcurl's own needs the account's whole secret, and its versions disagree on how to escape
 * the colon in a model's name. */
#pragma once

#include "brain/providers/transfer.h"

struct sigv4_time {
	char text[sizeof("20000101T000000Z")];
};

struct sigv4_time sigv4_now(void);

/* Adds the headers. The URL has no query. */
void sigv4_sign(struct http_request *request, const struct model_credentials *credentials, const char *region,
                struct arena *arena);
