/* The workspaces: the served folder, and every other of this machine that has a session. */
#include "common/os/paths.h"
#include "common/settings/settings.h"
#include "common/text.h"
#include "rules/lists.h"
#include "web/routes.h"

#define USUAL_EACH 20
#define REPLACEMENT "\xef\xbf\xbd" /* what JSON has for a byte that is not UTF-8 */

bool same_in_json(const char *a, const char *b)
{
	OWNED(json) json_t *first = json_of_text(a), *second = json_of_text(b);

	return json_equal(first, second);
}

struct sessions sessions_of(const struct server *server, const char *name)
{
	if (!name || same_in_json(name, server->session.workspace))
		return (struct sessions){server->session.workspace};
	return (struct sessions){strstr(name, REPLACEMENT) ? NULL : name};
}

static void on_listed(void *arg, struct frame *response, const struct err *failure)
{
	struct exchange *exchange = arg;
	struct session_listing listing = {0};

	/* Hands refuses a name that is no path. */
	if ((response || failure->code == ERR_CLOSED) &&
	    !exchange_read(exchange, response, failure, session_listing_shape(), &listing))
		return;
	FOR_EACH (session, listing.sessions) {
		if (session->remote || !same_in_json(session->workspace, json_text_at(exchange->values, "workspace")))
			continue;
		exchange->workspace = session->workspace;
		find_session(exchange);
		return;
	}
	reply_failure(exchange, &(struct err){ERR_NOT_FOUND, "that names no workspace; /v1/workspaces lists them"});
}

void find_workspace(struct exchange *exchange)
{
	struct sessions request = sessions_of(exchange->server, json_text_at(exchange->values, "workspace"));

	exchange->workspace = exchange->server->session.workspace;
	request.each = !request.workspace;
	request.limit = request.workspace ? 1 : ALL_SESSIONS;
	if (request.workspace == exchange->workspace)
		find_session(exchange);
	else
		conn_request(exchange->peer, MSG_OF(sessions, &request),
		             (struct expect){.done = on_listed, .arg = exchange});
}

/* A flag that opens something was given for the served folder, and does not travel to another. */
struct session_open workspace_terms(struct exchange *exchange)
{
	struct session_open served = exchange->server->session, terms = served;

	if (str_eq(exchange->workspace, served.workspace))
		return served;
	terms.workspace = exchange->workspace;
	terms.grants = (struct needs){0};
	terms.allow_unconfined = false;
	terms.settings = (struct strs){0};
	FOR_EACH (setting, served.settings)
		if (!globs_match(STRS(SETTINGS_THAT_OPEN, "sandbox=*"), *setting))
			strs_add(&exchange->arena, &terms.settings, *setting);
	return terms;
}

static json_t *sessions_in(struct exchange *exchange, json_t *by_path, json_t *path)
{
	if (!json_object_get(by_path, json_string_value(path))) {
		json_t *workspace = xchecked(json_pack("{sOs[]}", "path", path, "sessions"));

		json_object_set(by_path, json_string_value(path), workspace);
		json_array_append_new(json_object_get(exchange->result, "workspaces"), workspace);
	}
	return json_object_get(json_object_get(by_path, json_string_value(path)), "sessions");
}

static void group(struct exchange *exchange, json_t *listing)
{
	OWNED(json) json_t *by_path = xchecked(json_object()), *served = json_of_text(exchange->workspace);

	exchange->result = xchecked(json_pack("{s[]}", "workspaces"));
	json_object_set_new(exchange->result, "home",
	                    json_of_text(env_get(exchange->server->session.env, "HOME") ?: ""));
	sessions_in(exchange, by_path, served);
	EACH_ITEM (session, json_object_get(listing, "sessions"))
		if (!json_text_at(session, "remote"))
			json_array_append(sessions_in(exchange, by_path, json_object_get(session, "workspace")),
			                  session);
	reply_json(exchange, STATUS_OK, exchange->result);
}

void get_workspaces(struct exchange *exchange)
{
	exchange_ask(exchange,
	             MSG(sessions, .limit = ALL_SESSIONS, .each = number_at(exchange->values, "limit") ?: USUAL_EACH),
	             group, NULL);
}
