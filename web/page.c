/* The embedded files, and the link that leads to them. */
#include "web/routes.h"

extern const char web_data_index_html[], web_data_style_css[], web_data_icon_svg[], web_data_app_js[],
        web_data_openapi_json[];

static const struct {
	const char *name, *media_type, *contents;
} files[] = {
        {"", "text/html; charset=utf-8", web_data_index_html},
        {"style.css", "text/css; charset=utf-8", web_data_style_css},
        {"icon.svg", "image/svg+xml", web_data_icon_svg},
        {"app.js", "text/javascript; charset=utf-8", web_data_app_js},
};

void get_page_file(struct exchange *exchange)
{
	const char *name = json_text_at(exchange->values, "file");

	for (size_t i = 0; i < countof(files); i++) {
		if (str_eq(files[i].name, name ? name : "")) {
			reply_bytes(exchange, STATUS_OK, files[i].media_type, bytes_of(files[i].contents));
			return;
		}
	}
	reply_failure(exchange, &(struct err){ERR_NOT_FOUND, "the page has no such file"});
}

void get_description(struct exchange *exchange)
{
	reply_bytes(exchange, STATUS_OK, "application/json", bytes_of(web_data_openapi_json));
}

/* The secret is the fragment, which a browser sends nowhere: a preview or a proxy's log cannot spend it. */
const char *server_new_link(struct server *server, struct arena *arena)
{
	struct guard *guard = &server->guard;

	guard_new_link(guard, clock_ms());
	return arena_format(arena, "%s/page/%s/#%s", guard->origins.at[0], guard->page.text, guard->link.text);
}

void post_link(struct exchange *exchange)
{
	exchange->result = json_pack("{ss}", "link", server_new_link(exchange->server, &exchange->arena));
	reply_json(exchange, STATUS_CREATED, exchange->result);
}

void post_login(struct exchange *exchange)
{
	exchange->result = json_pack("{ss}", "token", exchange->server->guard.token.text);
	reply_json(exchange, STATUS_OK, exchange->result);
}
