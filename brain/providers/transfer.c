/* libcurl asks for a socket from inside a callback, where the loop cannot wait for hands. So a transfer that needs
 * a new connection first fails, before it has sent anything; hands dials; and it starts again with that socket. */
#include "brain/providers/transfer.h"

#include "brain/providers/handed.h"
#include "common/os/file.h"
#include "common/os/tls.h"

#define DIAL_MS 30000
#define MAX_DIALS 3
#define MAX_IDLE_CONNECTIONS 256L /* with fewer than there are turns, some turn must dial again for each request */
#define MAX_REFUSAL_BYTES (64 * KIB)

/* The status of a response that is not 2xx; else 0. */
static long refusal_of(const struct transfer *transfer)
{
	long status = 0;

	curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
	return status >= 300 ? status : 0;
}

void transfer_await(struct transfer *transfer, int64_t ms)
{
	transfer->patience_ms = ms;
	if (ms > 0)
		timer_set(transfer->silence, ms);
	else
		timer_stop(transfer->silence);
}

static size_t on_header(char *data, UNUSED size_t size, size_t n, void *arg)
{
	struct transfer *transfer = arg;

	if (refusal_of(transfer)) {
		advice_read(&transfer->advice, (struct bytes){data, n}, clock_unix_ms());
		transfer_await(transfer, DIAL_MS);
	}
	return n;
}

static size_t on_body(char *data, UNUSED size_t size, size_t n, void *arg)
{
	struct transfer *transfer = arg;

	if (!refusal_of(transfer))
		return transfer->data(transfer->arg, (struct bytes){data, n}) ? n : 0;
	buf_add(&transfer->refusal, data, n);
	return transfer->refusal.n < MAX_REFUSAL_BYTES ? n : 0;
}

static void finish(struct transfer *transfer, enum fault_kind kind, const char *why)
{
	struct fault fault = {0};

	timer_stop(transfer->silence);
	if (refusal_of(transfer))
		fault_from_response(&fault, refusal_of(transfer), transfer->advice, buf_bytes(&transfer->refusal));
	else if (kind)
		fault_set(&fault, kind, "%s", why);
	transfer->ended(transfer->arg, &fault);
}

static void on_silence(void *arg)
{
	struct transfer *transfer = arg;
	OWNED(mem) char *why = xformat("stalled: nothing came for %lld s", (long long)(transfer->patience_ms / 1000));

	finish(transfer, FAULT_STALLED, why);
}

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

	transfer->dialing = 0;
	handle_release(&transfer->socket);
	if (!err && (transfer->socket = handed_take(transfer->http->loop, response)) != NO_HANDLE)
		start(transfer);
	else
		finish(transfer, FAULT_UNREACHABLE, err ? err->text : "no socket came from hands");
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

	if (transfer->wants_socket && transfer->dials++ < MAX_DIALS) {
		transfer->wants_socket = false;
		transfer->dialing =
		        conn_request(transfer->http->hands, MSG_OF(dial, &transfer->dial),
		                     (struct expect){.done = on_dialed, .arg = transfer, .deadline_ms = DIAL_MS});
		return;
	}
	finish(transfer, result == CURLE_OK ? FAULT_NONE : kind_of(transfer, result),
	       *transfer->error ? transfer->error : curl_easy_strerror(result));
}

struct http http_open(struct loop *loop, struct conn *hands)
{
	struct http http = {loop, hands, multi_new(loop, on_result)};

	curl_multi_setopt(multi_handle(http.multi), CURLMOPT_MAXCONNECTS, MAX_IDLE_CONNECTIONS);
	return http;
}

/* An address of no length is one that libcurl's connect() does nothing with; see handed.h. */
static curl_socket_t open_socket(void *arg, UNUSED curlsocktype purpose, struct curl_sockaddr *address)
{
	struct transfer *transfer = arg;
	os_handle given = transfer->socket;

	transfer->wants_socket = given == NO_HANDLE;
	transfer->socket = NO_HANDLE;
	address->addrlen = 0;
	return transfer->wants_socket ? CURL_SOCKET_BAD : (curl_socket_t)given;
}

static int already_connected(UNUSED void *arg, UNUSED curl_socket_t socket, UNUSED curlsocktype purpose)
{
	return CURL_SOCKOPT_ALREADY_CONNECTED;
}

static void require(CURLcode result)
{
	if (result != CURLE_OK)
		die("libcurl lacks an option: %s", curl_easy_strerror(result));
}

static void set_route(struct transfer *transfer, const struct endpoint *endpoint)
{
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

/* Whether the folder has authorities under their hashes, as HASH.0. That of NixOS has only the bundle. */
static bool is_indexed(const char *folder)
{
	OWNED(arena) struct arena arena = {0};
	struct strs names = folder ? folder_names(folder, &arena) : (struct strs){0};

	FOR_EACH (name, names)
		if (str_eq(strrchr(*name, '.'), ".0"))
			return true;
	return false;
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
	} else if (is_indexed(curl_version_info(CURLVERSION_NOW)->capath)) {
		curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
	}
}

static void set_request(struct transfer *transfer, const struct http_request *request)
{
	CURL *easy = transfer->easy;

	transfer->headers = xchecked(curl_slist_append(NULL, "Expect:"));
	FOR_EACH (line, request->headers)
		xchecked(curl_slist_append(transfer->headers, *line));
	curl_easy_setopt(easy, CURLOPT_URL, request->url);
	curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1); /* so a stall is one turn's alone */
	curl_easy_setopt(easy, CURLOPT_USERAGENT, "waldo/" WALDO_RELEASE);
	curl_easy_setopt(easy, CURLOPT_HTTPHEADER, transfer->headers);
	if (request->body.at) {
		curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.n);
		curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->body.at);
	} else {
		curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "");
	}
}

void transfer_start(struct transfer *transfer, const struct endpoint *endpoint, const struct http_request *request)
{
	CURL *easy = transfer->easy = xchecked(curl_easy_init());

	transfer->socket = NO_HANDLE;
	transfer->silence = timer_new(transfer->http->loop, on_silence, transfer);
	set_request(transfer, request);
	set_route(transfer, endpoint);
	if (curl_strnequal(endpoint->base_url, "https:", strlen("https:")))
		set_trust(easy, endpoint->authorities);
	curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
	curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->error);
	curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
	curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
	start(transfer);
}

void transfer_release(struct transfer *transfer)
{
	if (transfer->dialing)
		conn_forget(transfer->http->hands, transfer->dialing);
	if (transfer->easy) {
		curl_multi_remove_handle(multi_handle(transfer->http->multi), transfer->easy);
		curl_easy_cleanup(transfer->easy);
		handle_release(&transfer->socket);
	}
	curl_slist_free_all(transfer->headers);
	curl_slist_free_all(transfer->names);
	timer_free(transfer->silence);
	buf_release(&transfer->refusal);
	*transfer = (struct transfer){0};
}
