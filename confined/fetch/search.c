#include "confined/fetch/search.h"

#include "common/json.h"
#include "common/text.h"
#include "confined/fetch/html.h"
#include "confined/fetch/web.h"

#define QUERY_MAX_BYTES KIB
#define BODY_MAX (2 * MIB)
#define RESULTS_MAX 10
#define TITLE_MAX_BYTES 200
#define SNIPPET_MAX_BYTES 600
#define URL_MAX_BYTES 2000
#define DETAIL_MAX_BYTES 300

struct exchange {
	CURL *easy;
	struct arena *arena;
	const struct search_service *service;
	const struct api *api;
	struct buf body;
	char error[CURL_ERROR_SIZE];
};

static const struct api {
	const char *name, *title, *path;
	const char *parameters; /* of a GET, before the query; NULL for a POST of JSON */
	const char *key_header; /* all but the key */
	const char *section;    /* the member that has `results`, unless the reply itself does */
	const char *snippet;
	bool in_html;
} apis[] = {
        {"searxng", "SearXNG", "/search", "?format=json&q=", .snippet = "content"},
        {"brave", "Brave", "/res/v1/web/search", "?count=10&q=", "X-Subscription-Token: ", "web", "description", true},
        {"tavily", "Tavily", "/search", NULL, "Authorization: Bearer ", .snippet = "content"},
};

static size_t on_body(char *data, UNUSED size_t size, size_t n, void *arg)
{
	struct buf *body = arg;

	buf_add(body, data, n);
	return body->n > BODY_MAX ? 0 : n;
}

/* People give a service's address with or without its last part. */
static const char *endpoint_of(const struct exchange *exchange)
{
	const char *base = exchange->service->url, *path = exchange->api->path;
	size_t n = strlen(base);

	while (base[n - 1] == '/')
		n--;
	if (n > strlen(path) && base[n - strlen(path) - 1] != '/' && str_starts(base + n - strlen(path), path))
		n -= strlen(path);
	return arena_format(exchange->arena, "%.*s%s", (int)n, base, path);
}

static void add_header(struct curl_slist **headers, const char *header)
{
	*headers = xchecked(curl_slist_append(*headers, header));
}

static bool send_query(struct exchange *exchange, const char *query, struct err *err)
{
	const struct api *api = exchange->api;
	OWNED(buf) struct buf url = {0}, posted = {0};
	struct curl_slist *headers = NULL;

	buf_puts(&url, endpoint_of(exchange));
	add_header(&headers, "Accept: application/json");
	if (api->key_header)
		add_header(&headers,
		           arena_format(exchange->arena, "%s%s", api->key_header, exchange->service->key ?: ""));
	if (api->parameters) {
		char *escaped = xchecked(curl_easy_escape(exchange->easy, query, 0));

		buf_printf(&url, "%s%s", api->parameters, escaped);
		curl_free(escaped);
	} else {
		OWNED(json)
		json_t *request = json_pack("{so si}", "query", json_of_text(query), "max_results", RESULTS_MAX);

		json_append(&posted, request);
		add_header(&headers, "Content-Type: application/json");
		curl_easy_setopt(exchange->easy, CURLOPT_COPYPOSTFIELDS, posted.at);
	}
	curl_easy_setopt(exchange->easy, CURLOPT_URL, url.at);
	curl_easy_setopt(exchange->easy, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(exchange->easy, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(exchange->easy, CURLOPT_WRITEDATA, &exchange->body);

	CURLcode result = curl_easy_perform(exchange->easy);

	curl_slist_free_all(headers);
	if (exchange->body.n > BODY_MAX)
		return err_set(err, ERR_LIMIT, "its reply is over 2 MiB; the user can check search_url");
	return result == CURLE_OK || err_set(err, ERR_UNAVAILABLE, "%s; the user can check search_url and the network",
	                                     *exchange->error ? exchange->error : curl_easy_strerror(result));
}

/* One line. The key goes before the cut, since hands cannot mask a part of it. */
static const char *line_of(const struct exchange *exchange, const char *text, bool in_html, size_t max)
{
	OWNED(buf) struct buf plain = {0}, line = {0};
	const char *key = exchange->service->key;

	if (in_html && text) {
		html_to_text(bytes_of(text), exchange->service->url, SIZE_MAX, &plain);
		text = buf_text(&plain);
	}

	struct strs words = strs_split(text, " \t\r\n", exchange->arena);

	FOR_EACH (word, words) {
		buf_puts(&line, line.n ? " " : "");
		text_visible_line(&line, bytes_of(key && strstr(*word, key) ? MASK_TEXT : *word));
	}
	return arena_format(exchange->arena, "%.*s%s", (int)text_cut(buf_bytes(&line), max), buf_text(&line),
	                    line.n > max ? "…" : "");
}

static const char *remedy_for(const struct exchange *exchange, long status, const json_t *reply)
{
	const char *variable = exchange->service->key_variable;

	if (status >= 300 && status < 400)
		return "it redirects, and a search follows no redirect; the user can set search_url to its final address";
	if (status == 429)
		return variable
		               ? "its rate limit was reached; wait a little, and search one query at a time"
		               : "its limiter refused the query; wait a little, or the user can turn server.limiter off";
	if (!variable && status == 403)
		return "it has JSON turned off; the user can add json to search.formats in its settings.yml";
	if (variable && (status == 401 ||
	                 str_eq(json_text_at(json_object_get(reply, "error"), "code"), "SUBSCRIPTION_TOKEN_INVALID")))
		return arena_format(
		        exchange->arena,
		        "it refused the key; the user can mend %s, in the environment or with `waldo secret set`",
		        variable);
	if (variable && (status == 402 || status == 403 || status == 432 || status == 433))
		return "the key's plan is used up or does not allow this; the user can check their account";
	if (status == 400 || status == 422)
		return "it refused the query; try a shorter one";
	return status >= 500 ? "it has a fault; try again later" : "the user can check search_service and search_url";
}

static bool explain_status(const struct exchange *exchange, const json_t *reply, struct err *err)
{
	long status = web_status(exchange->easy);
	const char *detail = json_text_at(json_object_get(reply, "error"), "detail")
	                             ?: json_text_at(json_object_get(reply, "detail"), "error")
	                             ?: json_text_at(reply, "error");

	return err_set(err, ERR_FAILED, "HTTP %ld: %s.%s%s", status, remedy_for(exchange, status, reply),
	               detail ? " It says: " : "", line_of(exchange, detail, false, DETAIL_MAX_BYTES));
}

static size_t add_results(const struct exchange *exchange, const json_t *results, size_t room, struct buf *out)
{
	const struct api *api = exchange->api;
	size_t count = 0;

	EACH_ITEM (result, results) {
		const char *url = json_text_at(result, "url");

		if (count == RESULTS_MAX || str_empty(url) || strlen(url) > URL_MAX_BYTES)
			continue;

		const char *snippet =
		        line_of(exchange, json_text_at(result, api->snippet), api->in_html, SNIPPET_MAX_BYTES);
		const char *entry =
		        arena_format(exchange->arena, "%s%zu. %s\n   %s\n%s%s%s", count ? "\n" : "", count + 1,
		                     line_of(exchange, json_text_at(result, "title"), false, TITLE_MAX_BYTES),
		                     line_of(exchange, url, false, URL_MAX_BYTES), *snippet ? "   " : "", snippet,
		                     *snippet ? "\n" : "");

		if (count && out->n + strlen(entry) > room)
			continue;
		buf_puts(out, entry);
		count++;
	}
	return count;
}

/* SearXNG answers with no results, and no error, when all its engines have failed. */
static bool explain_emptiness(const struct exchange *exchange, const json_t *reply, struct buf *out, struct err *err)
{
	OWNED(buf) struct buf failed = {0};

	EACH_ITEM (engine, json_object_get(reply, "unresponsive_engines"))
		buf_printf(&failed, "%s%s: %s", failed.n ? ", " : "",
		           json_string_value(json_array_get(engine, 0)) ?: "",
		           json_string_value(json_array_get(engine, 1)) ?: "");
	if (failed.n)
		return err_set(err, ERR_UNAVAILABLE,
		               "it has no results, and some of its engines failed (%s); try again later",
		               line_of(exchange, failed.at, false, DETAIL_MAX_BYTES));
	buf_puts(out, "No results. Try other words, or fewer.");
	return true;
}

static bool present(const struct exchange *exchange, size_t room, struct buf *out, struct err *err)
{
	OWNED(json) json_t *reply = json_parse_sent(buf_bytes(&exchange->body));
	const char *section = exchange->api->section;
	const json_t *results = json_object_get(section ? json_object_get(reply, section) : reply, "results");

	if (web_status(exchange->easy) != 200)
		return explain_status(exchange, reply, err);

	/* Brave leaves out a section that has nothing. */
	if (!json_is_array(results) && !(section && str_eq(json_text_at(reply, "type"), "search")))
		return err_set(err, ERR_FAILED, "its reply is no list of results; the user can check search_url");
	return add_results(exchange, results, room, out) || explain_emptiness(exchange, reply, out, err);
}

static bool check_query(const char *query, struct err *err)
{
	return (query && query[strspn(query, " \t\r\n")] && strlen(query) <= QUERY_MAX_BYTES) ||
	       err_set(err, ERR_INVALID, "`query` must have some words, and at most %d bytes", (int)QUERY_MAX_BYTES);
}

struct tool_output search_run(const struct tool *tool, struct strs env, struct arena *arena)
{
	struct exchange exchange = {.arena = arena, .service = &tool->service};
	OWNED(web) UNUSED CURL *easy = exchange.easy = web_handle(env, exchange.error);
	OWNED(buf) struct buf text = {0};
	struct err err;

	for (size_t i = 0; i < countof(apis); i++)
		if (str_eq(apis[i].name, tool->service.name))
			exchange.api = &apis[i];
	if (!exchange.api || str_empty(tool->service.url))
		return (struct tool_output){true, bytes_of("No search service is set.")};

	bool ok = check_query(tool->query, &err) && send_query(&exchange, tool->query, &err) &&
	          present(&exchange, (size_t)tool->max_bytes, &text, &err);

	if (!ok)
		buf_printf(&text, "Cannot search with %s: %s", exchange.api->title, err.text);
	buf_release(&exchange.body);
	return (struct tool_output){!ok, arena_bytes(arena, buf_bytes(&text))};
}
