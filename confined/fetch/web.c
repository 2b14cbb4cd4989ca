/* What each of waldo-fetch's jobs asks of libcurl. */
#include "confined/fetch/web.h"

#include <ctype.h>

#include "common/os/tls.h"

/* A connect may be held for a question, so the caller's clock limits it. To libcurl, 0 would be 300 seconds. */
#define CONNECT_SECONDS (20L * 24 * 60 * 60)

CURL *web_handle(struct strs env, char error[CURL_ERROR_SIZE])
{
	CURL *easy = xchecked(curl_easy_init());
	const char *authorities = env_get(env, "CURL_CA_BUNDLE");

	if (str_empty(authorities))
		authorities = env_get(env, "SSL_CERT_FILE");
	tls_prepare(easy, !str_empty(authorities));
	if (!str_empty(authorities))
		curl_easy_setopt(easy, CURLOPT_CAINFO, authorities);
	if (curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https") != CURLE_OK)
		die("libcurl 7.85 or later is needed");
	curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, error);
	curl_easy_setopt(easy, CURLOPT_USERAGENT, "waldo/" WALDO_RELEASE);
	curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "");
	curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	return easy;
}

void web_release(CURL **easy)
{
	curl_easy_cleanup(*easy);
	*easy = NULL;
}

struct curl_slist *web_headers(struct strs lines)
{
	struct curl_slist *list = xchecked(curl_slist_append(NULL, "Expect:"));

	FOR_EACH (line, lines)
		list = xchecked(curl_slist_append(list, *line));
	return list;
}

long web_status(CURL *easy)
{
	long status = 0;

	curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
	return status;
}

const char *web_redirect(CURL *easy)
{
	const char *url = NULL;

	curl_easy_getinfo(easy, CURLINFO_REDIRECT_URL, &url);
	return url;
}

static void copy_token(const char *from, char *to, size_t size)
{
	for (size_t i = 0; i + 1 < size && (isalnum((unsigned char)from[i]) || (from[i] && strchr("/+-._", from[i])));
	     i++)
		to[i] = (char)tolower((unsigned char)from[i]);
}

struct content_type web_content_type(CURL *easy)
{
	struct content_type content = {0};
	const char *header = NULL;

	if (curl_easy_getinfo(easy, CURLINFO_CONTENT_TYPE, &header) != CURLE_OK || !header)
		return content;
	copy_token(header, content.type, sizeof content.type);
	while ((header = strchr(header, ';'))) {
		header += 1 + strspn(header + 1, " \t");
		if (curl_strnequal(header, "charset=", strlen("charset="))) {
			header += strlen("charset=");
			copy_token(header + (*header == '"'), content.charset, sizeof content.charset);
			break;
		}
	}
	return content;
}

const char *web_absolute(const char *base, const char *link, struct arena *arena)
{
	CURLU *url = xchecked(curl_url());
	const char *absolute = NULL;
	char *text = NULL;

	if (curl_url_set(url, CURLUPART_URL, base, 0) == CURLUE_OK &&
	    curl_url_set(url, CURLUPART_URL, link, CURLU_ALLOW_SPACE) == CURLUE_OK &&
	    curl_url_get(url, CURLUPART_URL, &text, 0) == CURLUE_OK &&
	    (str_starts(text, "http://") || str_starts(text, "https://")))
		absolute = arena_text(arena, text);
	curl_free(text);
	curl_url_cleanup(url);
	return absolute;
}
