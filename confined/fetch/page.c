/* The `fetch` tool. The sandbox decides what can be reached. */
#include "confined/fetch/page.h"

#include "common/image.h"
#include "common/os/encoding.h"
#include "common/os/os.h"
#include "common/text.h"
#include "confined/fetch/charset.h"
#include "confined/fetch/html.h"
#include "confined/fetch/web.h"
#include "rules/host.h"

#define BODY_MAX (5 * MIB) /* after decompression */
#define IMAGE_MAX (3 * MIB)
#define TEXT_DEFAULT (16 * KIB)
#define NOTE_ROOM 100
#define TEXT_MIN 200
#define OFFSET_MAX (4 * BODY_MAX) /* links grow when they are made absolute */
#define REDIRECTS_MAX 10
#define ACCEPT "Accept: text/markdown, text/html;q=0.9, text/plain;q=0.9, */*;q=0.5"

struct download {
	CURL *easy;
	struct arena *arena;
	struct strs granted;
	bool holding; /* the sandbox asks about any other host */
	const char *url;
	struct buf body;
	bool cut;
	char error[CURL_ERROR_SIZE];
};

static size_t on_body(char *data, UNUSED size_t size, size_t n, void *arg)
{
	struct download *download = arg;
	size_t room = BODY_MAX - download->body.n;

	download->cut = n > room;
	buf_add(&download->body, data, download->cut ? room : n);
	return download->cut ? 0 : n;
}

/* As a browser does, in all that follows the host: libcurl refuses a space, and sends a query's other bytes raw. */
static void escape_url(const char *url, struct buf *out)
{
	const char *slashes = strstr(url, "://"), *authority = slashes ? slashes + strlen("://") : url;
	const char *rest = authority + strcspn(authority, "/?#");

	buf_add(out, url, (size_t)(rest - url));
	for (const unsigned char *at = (const unsigned char *)rest; *at; at++)
		buf_printf(out, *at == ' ' || *at > 0x7f ? "%%%02X" : "%c", *at);
}

static bool get(struct download *download, struct err *err)
{
	OWNED(buf) struct buf url = {0};

	escape_url(download->url, &url);
	buf_truncate(&download->body, 0);
	download->cut = false;
	curl_easy_setopt(download->easy, CURLOPT_URL, buf_text(&url));

	CURLcode result = curl_easy_perform(download->easy);
	if (result == CURLE_OK || download->cut)
		return true;
	return err_set(err, ERR_FAILED, "%s", *download->error ? download->error : curl_easy_strerror(result));
}

static bool may_follow(struct download *download, const char *next, struct err *err)
{
	struct bytes credentials;
	struct host host;

	if (!url_authority(next, &credentials, &host, err))
		return err_context(err, "it redirects to a URL that cannot be fetched");
	if (download->holding || hosts_cover(download->granted, &host))
		return true;
	return err_set(err, ERR_DENIED, "it redirects to %s, which is not granted. To go on, fetch this URL next:",
	               host_text(&host, download->arena));
}

/* With ERR_DENIED, `url` is the one that was not followed. */
static bool follow(struct download *download, struct err *err)
{
	const char *first = host_of_url(download->url, download->arena, err);

	if (!first)
		return false;
	strs_add(download->arena, &download->granted, first);
	for (int redirects = 0; redirects <= REDIRECTS_MAX; redirects++) {
		if (!get(download, err))
			return false;

		const char *next = web_redirect(download->easy);
		if (!next)
			return true;
		download->url = arena_text(download->arena, next);
		if (!may_follow(download, download->url, err))
			return false;
	}
	return err_set(err, ERR_LIMIT, "it redirects more than %d times", REDIRECTS_MAX);
}

static bool is_html(const struct content_type *content, const char *text)
{
	if (*content->type)
		return str_eq(content->type, "text/html") || str_eq(content->type, "application/xhtml+xml");
	text += strspn(text, " \t\r\n");
	return curl_strnequal(text, "<!doctype html", strlen("<!doctype html")) ||
	       curl_strnequal(text, "<html", strlen("<html"));
}

static void add_text(struct download *download, const struct content_type *content, size_t max, struct buf *out)
{
	OWNED(buf) struct buf decoded = {0};
	size_t start = out->n;

	page_decode(buf_bytes(&download->body), content->charset, is_html(content, buf_text(&download->body)),
	            &decoded);
	if (is_html(content, buf_text(&decoded)))
		html_to_text(buf_bytes(&decoded), download->url, max, out);
	else
		buf_add(out, decoded.at, decoded.n);
	if (out->n == start)
		buf_puts(out,
		         download->body.n ? "[The page has no text. Scripts are not run.]" : "[The reply is empty.]");
}

/* Leaves at most `max` bytes from `offset` on, with a last line that says how to get the rest. */
static bool take_part(struct buf *text, size_t offset, size_t max, bool cut)
{
	OWNED(buf) struct buf whole = *text;
	size_t from = text_cut(buf_bytes(&whole), offset);
	struct bytes rest = {whole.at + from, whole.n - from};

	*text = (struct buf){0};
	if (!rest.n) {
		buf_printf(text, "The page's text has only %zu bytes. Use a smaller `offset`.", whole.n);
		return false;
	}
	if (rest.n + (cut ? NOTE_ROOM : 0) <= max) {
		buf_add(text, rest.at, rest.n);
		buf_puts(text, cut ? "\n[The page goes on. To read it all, download it with curl.]" : "");
		return true;
	}

	size_t n = text_cut(rest, max - NOTE_ROOM), line = n;

	while (line > n / 2 && rest.at[line - 1] != '\n')
		line--;
	n = line > n / 2 ? line : n;
	buf_add(text, rest.at, n);
	buf_printf(text, "\n[The page goes on. Fetch it with `offset` %zu, or download it with curl.]", from + n);
	return true;
}

static struct tool_output present(struct download *download, const struct tool *tool, struct buf *text)
{
	struct content_type content = web_content_type(download->easy);
	struct bytes body = buf_bytes(&download->body);
	struct tool_output output = {.failed = web_status(download->easy) >= 300};
	size_t max = tool->max_bytes > 0 ? (size_t)tool->max_bytes : TEXT_DEFAULT;
	size_t offset = tool->offset > 0 ? (size_t)tool->offset : 0;

	if (output.failed)
		buf_printf(text, "The server answered HTTP %ld.\n\n", web_status(download->easy));
	if (!str_eq(download->url, tool->url)) {
		buf_puts(text, "Redirected to ");
		text_visible_line(text, bytes_of(download->url));
		buf_puts(text, "\n\n");
	}
	if (strs_has(IMAGE_TYPES, content.type) && body.n > 0 && body.n <= IMAGE_MAX && !output.failed) {
		output.media_type = arena_text(download->arena, content.type);
		output.media = arena_bytes(download->arena, body);
		buf_printf(text, "An image (%s).", content.type);
	} else if ((encoding_of(body).charset != CHARSET_BINARY || str_starts(content.charset, "utf-16")) &&
	           !str_eq(content.type, "application/pdf")) {
		max = max < TEXT_MIN ? TEXT_MIN : max;
		add_text(download, &content, offset + max, text);
		output.failed |= !take_part(text, offset, max, download->cut);
	} else {
		output.failed = true;
		buf_printf(text, "This is not text or a small image (%s). Download it with curl.",
		           *content.type ? content.type : "no type given");
	}
	return output;
}

static void explain(const struct download *download, const struct err *err, struct buf *text)
{
	buf_puts(text, "Cannot fetch the URL: ");
	text_visible_line(text, bytes_of(err->text));
	if (err->code == ERR_DENIED) {
		buf_puts(text, " ");
		text_visible_line(text, bytes_of(download->url));
	}
}

struct tool_output page_fetch(const struct tool *tool, struct strs env, struct arena *arena)
{
	struct download download = {.arena = arena,
	                            .granted = strs_split(env_get(env, HOSTS_VARIABLE), ",", arena),
	                            .holding = tool->holding,
	                            .url = tool->url ? tool->url : ""};
	OWNED(web) CURL *easy = download.easy = web_handle(env, download.error);
	OWNED(buf) struct buf text = {0};
	struct curl_slist *headers = xchecked(curl_slist_append(NULL, ACCEPT));
	struct tool_output output = {.failed = true};
	struct err err;

	curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(easy, CURLOPT_COOKIEFILE, ""); /* in memory, for pages that redirect to set one */
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, &download);
	if (tool->offset < 0 || tool->offset > OFFSET_MAX)
		buf_puts(&text, "`offset` is out of range. Use the one that the last part gave, or none.");
	else if (follow(&download, &err))
		output = present(&download, tool, &text);
	else
		explain(&download, &err, &text);
	output.text = arena_bytes(arena, buf_bytes(&text));
	curl_slist_free_all(headers);
	buf_release(&download.body);
	return output;
}
