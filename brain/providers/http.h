/* Streaming POSTs by libcurl, on the loop, over sockets that hands connects. Connections are kept for reuse. */
#pragma once

#include "brain/providers/fault.h"
#include "proto/conn.h"

struct http;
struct transfer;

struct http *http_new(struct loop *loop, struct conn *hands);
void http_free(struct http *http); /* after its transfers */

/* `body`, and what `endpoint` and `dial` point to, are borrowed until transfer_free. */
struct post {
	const struct endpoint *endpoint;
	struct dial dial;
	const char *url;
	struct strs headers;
	struct bytes body;
};

/* They run from the loop, and only `done` may free the transfer. */
struct transfer_ops {
	void (*header)(void *arg, struct bytes line);
	bool (*body)(void *arg, struct bytes bytes);        /* false ends the transfer */
	void (*done)(void *arg, const struct fault *fault); /* FAULT_NONE if the whole response came */
};

struct transfer *http_post(struct http *http, const struct post *post, const struct transfer_ops *ops, void *arg);
int64_t transfer_status(const struct transfer *transfer); /* 0 until a response begins */
void transfer_free(struct transfer *transfer);            /* cancels; NULL is fine */
