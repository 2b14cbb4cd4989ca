/* One HTTP exchange with an endpoint of the turn. */
#pragma once

#include "brain/providers/fault.h"
#include "common/os/multi.h"
#include "proto/conn.h"

/* libcurl on the loop, over sockets that hands connects. Connections are kept for reuse.
 * It is the OpenSSL flavour: in 7.88 that of GnuTLS cannot take certificates from memory, which is the only way that
 * the brain can get SSL_CERT_FILE. */
struct http {
	struct loop *loop;
	struct conn *hands;
	struct multi *multi; /* the owner frees it, after its transfers */
};

struct http http_open(struct loop *loop, struct conn *hands);

struct http_request {
	const char *url;
	struct strs headers;
	struct bytes body; /* with none, it is a GET */
};

/* Set the first members and zero the rest. */
struct transfer {
	const struct http *http;
	struct dial dial;
	bool (*data)(void *arg, struct bytes piece);         /* of a 2xx response; false ends it */
	void (*ended)(void *arg, const struct fault *fault); /* once, from the loop; its kind may be FAULT_NONE */
	void *arg;

	CURL *easy; /* NULL until it starts */
	struct curl_slist *headers, *names;
	char error[CURL_ERROR_SIZE];
	struct timer *silence;
	int64_t patience_ms;
	struct buf refusal;
	struct advice advice;

	os_handle socket; /* connected, and not yet libcurl's */
	bool wants_socket;
	int dials;
	int64_t dialing; /* the request's ID, or 0 */
};

/* The body and the dial's token are borrowed until transfer_release, which cancels. */
void transfer_start(struct transfer *transfer, const struct endpoint *endpoint, const struct http_request *request);

/* It ends with FAULT_STALLED unless this is called again within `ms`. 0 is no limit. */
void transfer_await(struct transfer *transfer, int64_t ms);
void transfer_release(struct transfer *transfer);
