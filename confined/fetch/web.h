/* What each of waldo-fetch's jobs asks of libcurl. */
#pragma once

#include <curl/curl.h>

#include "common/arena.h"

/* HTTP and HTTPS only, with TLS verified against the authorities that `env` names or else the
 * system's. It follows no redirect. */
CURL *web_handle(struct strs env, char error[CURL_ERROR_SIZE]);

/* For OWNED(web). */
void web_release(CURL **easy);

/* For CURLOPT_HTTPHEADER; the caller frees it. */
struct curl_slist *web_headers(struct strs lines);

long web_status(CURL *easy);

/* Where the response redirects to, or NULL. Borrowed until the handle is used again. */
const char *web_redirect(CURL *easy);

struct content_type {
	char type[128];   /* in lower case; empty if the server named none */
	char charset[64]; /* likewise */
};

struct content_type web_content_type(CURL *easy);

/* `link` as seen from the page `base`, or NULL unless that is an http or https URL. */
const char *web_absolute(const char *base, const char *link, struct arena *arena);
