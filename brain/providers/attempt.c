/* libcurl asks for a socket from inside a callback, where the loop cannot wait for hands. So a transfer that needs
 * a new connection first fails, before it has sent anything; hands dials; and it starts again with that socket. */
#include "brain/providers/attempt.h"

#include "brain/providers/handed.h"
#include "common/os/file.h"
#include "common/os/tls.h"

#define DIAL_MS 30000
#define MAX_DIALS 3
#define MAX_IDLE_CONNECTIONS 256L /* with fewer than there are turns, some turn must dial again for each request */
#define MAX_REFUSAL_BYTES (64 * KIB)
#define LINGER_MS 1000 /* for usage and the response's end, once the reply is whole */

/* The status of a response that is not 2xx; else 0. */
static long refusal_of(const struct model_attempt *attempt)
{
	long status = 0;

	curl_easy_getinfo(attempt->easy, CURLINFO_RESPONSE_CODE, &status);
	return status >= 300 ? status : 0;
}

static void await_more(struct model_attempt *attempt)
{
	if (attempt->reader.draft.finished || attempt->stall_ms > 0)
		timer_set(attempt->silence, attempt->reader.draft.finished ? LINGER_MS : attempt->stall_ms);
}

static size_t on_header(char *data, UNUSED size_t size, size_t n, void *arg)
{
	struct model_attempt *attempt = arg;

	if (refusal_of(attempt))
		advice_read(&attempt->advice, (struct bytes){data, n}, clock_unix_ms());
	await_more(attempt);
	return n;
}

static size_t on_body(char *data, UNUSED size_t size, size_t n, void *arg)
{
	struct model_attempt *attempt = arg;
	bool lingering = attempt->reader.draft.finished;

	if (refusal_of(attempt)) {
		buf_add(&attempt->refusal, data, n);
		return attempt->refusal.n < MAX_REFUSAL_BYTES ? n : 0;
	}

	bool ok = reader_feed(&attempt->reader, (struct bytes){data, n});

	if (!lingering)
		await_more(attempt);
	return ok ? n : 0;
}

/* A reply that the server called whole stands, however the connection ended. `why` is of a failure of that `kind`. */
static void finish(struct model_attempt *attempt, enum fault_kind kind, const char *why)
{
	struct fault *fault = &attempt->reader.draft.fault;

	if (refusal_of(attempt))
		fault_from_response(fault, refusal_of(attempt), attempt->advice, buf_bytes(&attempt->refusal));
	else if (kind && !attempt->reader.draft.finished)
		fault_set(fault, kind, "%s", why);
	else if (!reader_finish(&attempt->reader))
		fault_set(fault, FAULT_PASSING, "the stream ended before the reply did");
	attempt->done(attempt->arg);
}

static void on_silence(void *arg)
{
	struct model_attempt *attempt = arg;
	OWNED(mem)
	char *why = xformat("stalled: nothing came for %lld s (model_stall_seconds)",
	                    (long long)(attempt->stall_ms / 1000));

	finish(attempt, FAULT_PASSING, why);
}

/* Every name is given an address, which is never used, so that libcurl looks up none. It reads that list only once
 * for each time that it is set. */
static void start(struct model_attempt *attempt)
{
	if (curl_easy_setopt(attempt->easy, CURLOPT_RESOLVE, attempt->names) != CURLE_OK ||
	    curl_multi_add_handle(multi_handle(attempt->http->multi), attempt->easy) != CURLM_OK)
		die("libcurl cannot start a transfer");
}

static void on_dialed(void *arg, struct frame *response, const struct err *err)
{
	struct model_attempt *attempt = arg;

	attempt->dialing = 0;
	handle_release(&attempt->socket);
	if (!err && (attempt->socket = handed_take(attempt->http->loop, response)) != NO_HANDLE)
		start(attempt);
	else
		finish(attempt, FAULT_UNREACHABLE, err ? err->text : "no socket came from hands");
}

static enum fault_kind kind_of(const struct model_attempt *attempt, CURLcode result)
{
	long tunnel = 0;

	curl_easy_getinfo(attempt->easy, CURLINFO_HTTP_CONNECTCODE, &tunnel);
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
	struct model_attempt *attempt = arg;

	if (attempt->wants_socket && attempt->dials++ < MAX_DIALS) {
		attempt->wants_socket = false;
		attempt->dialing =
		        conn_request(attempt->http->hands, MSG_OF(dial, &attempt->dial),
		                     (struct expect){.done = on_dialed, .arg = attempt, .deadline_ms = DIAL_MS});
		return;
	}
	finish(attempt, result == CURLE_OK ? FAULT_NONE : kind_of(attempt, result),
	       *attempt->error ? attempt->error : curl_easy_strerror(result));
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
	struct model_attempt *attempt = arg;
	os_handle given = attempt->socket;

	attempt->wants_socket = given == NO_HANDLE;
	attempt->socket = NO_HANDLE;
	address->addrlen = 0;
	return attempt->wants_socket ? CURL_SOCKET_BAD : (curl_socket_t)given;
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

static void set_route(struct model_attempt *attempt, const struct endpoint *endpoint)
{
	OWNED(mem) char *name = xformat("*:%d:0.0.0.0", (int)endpoint->port);
	CURL *easy = attempt->easy;

	require(curl_easy_setopt(easy, CURLOPT_PROXY, endpoint->proxy ? endpoint->proxy : ""));
	if (endpoint->proxy)
		require(curl_easy_setopt(easy, CURLOPT_PROXYPORT, (long)endpoint->port)); /* else it assumes 1080 */
	require(curl_easy_setopt(easy, CURLOPT_NOPROXY, ""));
	if (!handed_is_needed(endpoint)) {
		require(curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)DIAL_MS));
		return;
	}
	attempt->names = xchecked(curl_slist_append(NULL, name));
	require(curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket));
	require(curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, attempt));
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

static void add_header(struct model_attempt *attempt, const char *line)
{
	attempt->headers = xchecked(curl_slist_append(attempt->headers, line));
}

static void set_request(struct model_attempt *attempt, const struct endpoint *endpoint, struct bytes body)
{
	OWNED(arena) struct arena arena = {0};
	const struct provider *provider = attempt->reader.provider;
	CURL *easy = attempt->easy;

	add_header(attempt, "Expect:");
	add_header(attempt, "Content-Type: application/json");
	if (provider->header)
		add_header(attempt, provider->header);
	if (!str_empty(endpoint->key))
		add_header(attempt, arena_format(&arena, "%s%s", provider->key_header, endpoint->key));
	curl_easy_setopt(easy, CURLOPT_URL, provider_url(provider, endpoint, &arena));
	curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1); /* so a stall is one turn's alone */
	curl_easy_setopt(easy, CURLOPT_USERAGENT, "waldo/" WALDO_RELEASE);
	curl_easy_setopt(easy, CURLOPT_HTTPHEADER, attempt->headers);
	curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.n);
	curl_easy_setopt(easy, CURLOPT_POSTFIELDS, body.at);
}

void attempt_start(struct model_attempt *attempt, const struct endpoint *endpoint, struct bytes body)
{
	CURL *easy = attempt->easy = xchecked(curl_easy_init());

	attempt->socket = NO_HANDLE;
	attempt->silence = timer_new(attempt->http->loop, on_silence, attempt);
	set_request(attempt, endpoint, body);
	set_route(attempt, endpoint);
	if (curl_strnequal(endpoint->base_url, "https:", strlen("https:")))
		set_trust(easy, endpoint->authorities);
	curl_easy_setopt(easy, CURLOPT_PRIVATE, attempt);
	curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, attempt->error);
	curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
	curl_easy_setopt(easy, CURLOPT_HEADERDATA, attempt);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, attempt);
	start(attempt);
	await_more(attempt);
}

void attempt_release(struct model_attempt *attempt)
{
	if (attempt->dialing)
		conn_forget(attempt->http->hands, attempt->dialing);
	if (attempt->easy) {
		curl_multi_remove_handle(multi_handle(attempt->http->multi), attempt->easy);
		curl_easy_cleanup(attempt->easy);
		handle_release(&attempt->socket);
	}
	curl_slist_free_all(attempt->headers);
	curl_slist_free_all(attempt->names);
	timer_free(attempt->silence);
	reader_release(&attempt->reader);
	buf_release(&attempt->refusal);
	*attempt = (struct model_attempt){0};
}
