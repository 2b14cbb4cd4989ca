/* libcurl asks for a socket from inside a callback, where the loop cannot wait for hands. So a transfer that needs
 * a new connection first fails, before it has sent anything; hands dials; and it starts again with that socket. */
#include "brain/providers/http.h"

#include "brain/providers/handed.h"
#include "common/os/multi.h"
#include "common/os/tls.h"

#define DIAL_MS 30000
#define MAX_DIALS 3
#define MAX_IDLE_CONNECTIONS 256L /* with fewer than there are turns, some turn must dial again for each request */

struct http {
	struct loop *loop;
	struct conn *hands;
	struct multi *multi;
};

struct transfer {
	struct http *http;
	const struct transfer_ops *ops;
	void *arg;
	const struct endpoint *endpoint;
	struct dial dial;

	CURL *easy;
	struct curl_slist *headers, *names;
	char error[CURL_ERROR_SIZE];

	os_handle socket; /* connected, and not yet libcurl's */
	bool wants_socket;
	int dials;
	int64_t dialing; /* the request's ID, or 0 */
};

/* Every name is given an address, which is never used, so that libcurl looks up none. It reads that list only once
 * for each time that it is set. */
static void start(struct transfer *transfer)
{
	if (curl_easy_setopt(transfer->easy, CURLOPT_RESOLVE, transfer->names) != CURLE_OK ||
	    curl_multi_add_handle(multi_handle(transfer->http->multi), transfer->easy) != CURLM_OK)
		die("libcurl cannot start a transfer");
}

static void on_dialed(void *arg, struct frame *response, const struct err *err)
{
	struct transfer *transfer = arg;
	struct fault fault = {0};

	transfer->dialing = 0;
	handle_release(&transfer->socket);
	if (!err)
		transfer->socket = handed_take(transfer->http->loop, response);
	if (transfer->socket != NO_HANDLE) {
		start(transfer);
		return;
	}
	fault_set(&fault, FAULT_UNREACHABLE, "%s", err ? err->text : "no socket came from hands");
	transfer->ops->done(transfer->arg, &fault);
}

static enum fault_kind kind_of(const struct transfer *transfer, CURLcode result)
{
	long tunnel = 0;

	curl_easy_getinfo(transfer->easy, CURLINFO_HTTP_CONNECTCODE, &tunnel);
	if (tunnel >= 300)
		return tunnel >= 500 ? FAULT_UNREACHABLE : FAULT_FATAL;
	switch (result) {
	case CURLE_PEER_FAILED_VERIFICATION:
	case CURLE_SSL_CACERT_BADFILE:
		return FAULT_TLS;
	case CURLE_URL_MALFORMAT:
	case CURLE_UNSUPPORTED_PROTOCOL:
		return FAULT_FATAL;
	case CURLE_COULDNT_RESOLVE_HOST:
	case CURLE_COULDNT_RESOLVE_PROXY:
	case CURLE_COULDNT_CONNECT:
	case CURLE_SSL_CONNECT_ERROR:
		return FAULT_UNREACHABLE;
	default:
		return FAULT_PASSING;
	}
}

static void on_result(void *arg, CURLcode result)
{
	struct transfer *transfer = arg;
	struct fault fault = {0};

	if (transfer->wants_socket && transfer->dials++ < MAX_DIALS) {
		transfer->wants_socket = false;
		transfer->dialing =
		        conn_request(transfer->http->hands, MSG_OF(dial, &transfer->dial),
		                     (struct expect){.done = on_dialed, .arg = transfer, .deadline_ms = DIAL_MS});
		return;
	}
	if (result != CURLE_OK)
		fault_set(&fault, kind_of(transfer, result), "%s",
		          *transfer->error ? transfer->error : curl_easy_strerror(result));
	transfer->ops->done(transfer->arg, &fault);
}

struct http *http_new(struct loop *loop, struct conn *hands)
{
	struct http *http = xalloc(sizeof(*http));

	*http = (struct http){loop, hands, multi_new(loop, on_result)};
	curl_multi_setopt(multi_handle(http->multi), CURLMOPT_MAXCONNECTS, MAX_IDLE_CONNECTIONS);
	return http;
}

void http_free(struct http *http)
{
	multi_free(http->multi);
	free(http);
}

static curl_socket_t open_socket(void *arg, UNUSED curlsocktype purpose, struct curl_sockaddr *address)
{
	struct transfer *transfer = arg;

	transfer->wants_socket = transfer->socket == NO_HANDLE;
	return transfer->wants_socket ? CURL_SOCKET_BAD : handed_socket(&transfer->socket, address);
}

static int already_connected(UNUSED void *arg, UNUSED curl_socket_t socket, UNUSED curlsocktype purpose)
{
	return CURL_SOCKOPT_ALREADY_CONNECTED;
}

static size_t on_header(char *data, size_t size, size_t count, void *arg)
{
	struct transfer *transfer = arg;

	transfer->ops->header(transfer->arg, (struct bytes){data, size * count});
	return size * count;
}

static size_t on_body(char *data, size_t size, size_t count, void *arg)
{
	struct transfer *transfer = arg;

	return transfer->ops->body(transfer->arg, (struct bytes){data, size * count}) ? size * count : 0;
}

static void require(CURLcode result)
{
	if (result != CURLE_OK)
		die("libcurl lacks an option: %s", curl_easy_strerror(result));
}

static void set_route(struct transfer *transfer)
{
	const struct endpoint *endpoint = transfer->endpoint;
	OWNED(mem) char *name = xformat("*:%d:0.0.0.0", (int)endpoint->port);
	CURL *easy = transfer->easy;

	require(curl_easy_setopt(easy, CURLOPT_PROXY, endpoint->proxy ? endpoint->proxy : ""));
	if (endpoint->proxy)
		require(curl_easy_setopt(easy, CURLOPT_PROXYPORT, (long)endpoint->port)); /* else it assumes 1080 */
	require(curl_easy_setopt(easy, CURLOPT_NOPROXY, ""));
	if (!handed_is_needed(endpoint)) {
		require(curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)DIAL_MS));
		return;
	}
	transfer->names = xchecked(curl_slist_append(NULL, name));
	require(curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket));
	require(curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, transfer));
	require(curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, already_connected));
}

/* Where the system has a folder of certificates by hash, a handshake reads the one that it needs, and not a
 * bundle of them all. */
static void set_trust(CURL *easy, struct bytes authorities)
{
	struct curl_blob blob = {(void *)authorities.at, authorities.n, CURL_BLOB_COPY};

	require(curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 1L));
	require(curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 2L));
	require(curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2));
	tls_prepare(easy, authorities.n > 0);
	if (authorities.n > 0) {
		curl_easy_setopt(easy, CURLOPT_CAINFO_BLOB, &blob);
		curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO_BLOB, &blob);
	} else if (curl_version_info(CURLVERSION_NOW)->capath) {
		curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
	}
}

static void set_request(struct transfer *transfer, const struct post *post)
{
	CURL *easy = transfer->easy;

	transfer->headers = xchecked(curl_slist_append(NULL, "Expect:"));
	FOR_EACH (header, post->headers)
		transfer->headers = xchecked(curl_slist_append(transfer->headers, *header));
	curl_easy_setopt(easy, CURLOPT_URL, post->url);
	curl_easy_setopt(easy, CURLOPT_HTTP_VERSION,
	                 (long)CURL_HTTP_VERSION_1_1); /* a stall or cancel affects one turn */
	curl_easy_setopt(easy, CURLOPT_USERAGENT, "waldo/" WALDO_RELEASE);
	curl_easy_setopt(easy, CURLOPT_HTTPHEADER, transfer->headers);
	curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)post->body.n);
	curl_easy_setopt(easy, CURLOPT_POSTFIELDS, post->body.at);
}

struct transfer *http_post(struct http *http, const struct post *post, const struct transfer_ops *ops, void *arg)
{
	struct transfer *transfer = xalloc(sizeof(*transfer));
	CURL *easy = xchecked(curl_easy_init());

	*transfer = (struct transfer){http, ops, arg, post->endpoint, post->dial, easy, .socket = NO_HANDLE};
	set_request(transfer, post);
	set_route(transfer);
	if (curl_strnequal(post->url, "https:", strlen("https:")))
		set_trust(easy, post->endpoint->authorities);
	curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
	curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->error);
	curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
	curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
	start(transfer);
	return transfer;
}

int64_t transfer_status(const struct transfer *transfer)
{
	long status = 0;

	curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
	return status;
}

void transfer_free(struct transfer *transfer)
{
	if (!transfer)
		return;
	if (transfer->dialing)
		conn_forget(transfer->http->hands, transfer->dialing);
	curl_multi_remove_handle(multi_handle(transfer->http->multi), transfer->easy);
	curl_easy_cleanup(transfer->easy);
	curl_slist_free_all(transfer->headers);
	curl_slist_free_all(transfer->names);
	handle_release(&transfer->socket);
	free(transfer);
}
