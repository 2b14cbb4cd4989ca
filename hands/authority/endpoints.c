/* Settles which model a turn uses, how it is reached, and which key, if any, goes there. */
#include "hands/authority/endpoints.h"

#include <ctype.h>

#include "common/os/file.h"
#include "common/providers.h"
#include "common/text.h"
#include "hands/authority/clouds.h"
#include "rules/proxy.h"

#define MAX_SCRIPT_BYTES (8 * MIB)
#define MAX_AUTHORITIES_BYTES (2 * MIB)
#define USUAL_NAME "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define VERSION_QUERY "?api-version="
#define VERSION_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-."

/* What the settings say of the model, or of the fallback. Any but `prefix` may be NULL. */
struct pick {
	const char *prefix; /* of the settings' names */
	const char *provider, *base_url, *model, *key_variable, *key_command;
};

struct client {
	const struct settings *settings;
	struct strs env;
	struct secret_list secrets;
	const char *workspace;
	struct parser *parser;
	struct arena *arena;
};

/* Without the white space and the CR that come with a pasted value. NULL if nothing is left. */
static const char *trimmed(const char *text, const char *also, struct arena *arena)
{
	if (!text)
		return NULL;
	while (isspace((unsigned char)*text))
		text++;

	size_t n = strlen(text);

	while (n > 0 && (isspace((unsigned char)text[n - 1]) || strchr(also, text[n - 1])))
		n--;
	return n > 0 ? arena_copy(arena, text, n) : NULL;
}

static const char *key_named(const struct client *client, const char *variable)
{
	if (!variable)
		return NULL;

	const char *key = trimmed(env_get(client->env, variable), "", client->arena);
	const struct secret *secret = vault_find(client->secrets, variable);

	return key || !secret ? key : trimmed(secret->value, "", client->arena);
}

static const char *key_of(const struct client *client, const struct model_service *service)
{
	const char *key = key_named(client, service->key_variables[0]);

	return key ? key : key_named(client, service->key_variables[1]);
}

static bool is_secure(const char *url)
{
	return tolower((unsigned char)url[strlen("http")]) == 's';
}

/* The hosted service that a host belongs to. */
static const struct model_service *service_at(const struct host *host, struct model_services among)
{
	FOR_EACH (service, among) {
		struct bytes credentials;
		struct host own;
		struct err err;

		if (service->base_url && is_secure(service->base_url) &&
		    url_authority(service->base_url, &credentials, &own, &err) && str_eq(own.name, host->name))
			return service;
	}
	return NULL;
}

static bool choose_by_key(const struct client *client, struct pick *pick, struct err *err)
{
	FOR_EACH (service, model_services) {
		if (key_of(client, service)) {
			pick->provider = service->word ?: service->provider;
			pick->base_url = service->base_url;
			return true;
		}
	}
	return err_set(
	        err, ERR_UNAVAILABLE,
	        "no model is connected. Set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or "
	        "OPENROUTER_API_KEY; or, for a local server, WALDO_BASE_URL (such as http://localhost:8080/v1), "
	        "or WALDO_PROVIDER=ollama and WALDO_MODEL. WALDO_PROVIDER also takes azure, bedrock, vertex, groq "
	        "and other services. WALDO_PROVIDER=mock plays a scripted tour");
}

/* The file may lie in the workspace, where a command can make it a link to a key. So the brain is given it only
 * as far as it is what it should be. */
static bool read_named_file(const struct client *client, enum text_kind kind, const char *name, int64_t max,
                            struct bytes *contents, struct err *err)
{
	OWNED(buf) struct buf text = {0};
	const char *spelled = path_expand_home(env_get(client->env, "HOME"), name, client->arena);
	const char *path = path_resolve(client->workspace, spelled, client->arena, err);
	struct text_read reading;

	if (!path || !file_read(path, max, &text, err))
		return false;
	if (text.n == 0)
		return err_set(err, ERR_INVALID, "%s is empty", path);
	if (!parser_read(client->parser, &(struct read_text){kind, buf_bytes(&text)}, client->arena, &reading, err))
		return false;
	*contents = reading.text;
	return true;
}

static bool resolve_mock(const struct client *client, struct endpoint *endpoint, struct err *err)
{
	const char *script = client->settings->mock_script;

	endpoint->provider = "mock";
	endpoint->model = script ? "script" : "tour";
	return !script || read_named_file(client, TEXT_MOCK_SCRIPT, script, MAX_SCRIPT_BYTES, &endpoint->script, err) ||
	       err_context(err, "the mock script");
}

/* Plain HTTP is for servers close by, and would show a proxy the key, so only TLS goes through one. */
static bool resolve_route(const struct client *client, struct host host, struct endpoint *endpoint, struct err *err)
{
	const char *authorities = env_get(client->env, "SSL_CERT_FILE");
	struct proxies proxies = proxies_of(client->env);
	bool secure = is_secure(endpoint->base_url);
	struct bytes credentials;

	if (secure && !str_empty(authorities) &&
	    !read_named_file(client, TEXT_CERTIFICATES, authorities, MAX_AUTHORITIES_BYTES, &endpoint->authorities,
	                     err))
		return err_context(err, "SSL_CERT_FILE");
	if (secure && proxies.https && !proxy_bypassed(proxies.bypass, &host)) {
		endpoint->proxy = arena_format(client->arena, "%s%s", strstr(proxies.https, "://") ? "" : "http://",
		                               proxies.https);
		if (!url_authority(endpoint->proxy, &credentials, &host, err))
			return err_context(err, "HTTPS_PROXY");
	}
	endpoint->host = arena_text(client->arena, host.name);
	endpoint->port = host.port;
	endpoint->local = host_is_loopback(&host);
	return true;
}

static bool is_among(const struct model_service *service, struct model_services list)
{
	FOR_EACH (each, list)
		if (each == service)
			return true;
	return false;
}

/* A hosted service gets its own key, whichever wire format is spoken to it. Any other server gets a provider's
 * key only if the user named that provider for it; so does one of the named services, if it has no key of its own. */
static bool resolve_key(const struct client *client, const struct pick *pick, const struct model_service *hosted,
                        struct endpoint *endpoint, struct err *err)
{
	const struct model_service *named = model_service_of(pick->provider), *owner = hosted ?: named;

	if (pick->key_command) {
		endpoint->key_command = pick->key_command;
	} else if (pick->key_variable) {
		endpoint->key_variable = pick->key_variable;
		endpoint->key = key_named(client, pick->key_variable);
		if (!endpoint->key &&
		    pick->key_variable[strspn(pick->key_variable, USUAL_NAME)]) /* it may be the key */
			return err_set(
			        err, ERR_UNAVAILABLE,
			        "%skey_variable names nothing that is set; it takes a name such as MY_KEY, with no $. "
			        "`waldo secret set MY_KEY` stores the key",
			        pick->prefix);
	} else if (owner) {
		endpoint->key_variable = owner->key_variables[0];
		endpoint->key = key_of(client, owner);
		if (!endpoint->key && named && !named->word && is_among(owner, named_services))
			endpoint->key = key_of(client, named);
		endpoint->key_command = endpoint->key ? NULL : cloud_key_command(endpoint);
	}
	if (!endpoint->key && !endpoint->key_command && (hosted || pick->key_variable))
		return err_set(err, ERR_UNAVAILABLE, "%s needs a key: set %s, or store it with `waldo secret set %s`%s",
		               endpoint->base_url, endpoint->key_variable, endpoint->key_variable,
		               str_eq(endpoint->cloud, "vertex")
		                       ? "; or set GOOGLE_CLOUD_PROJECT, to use gcloud's login"
		                       : "");
	for (const char *at = endpoint->key; at && *at; at++)
		if (!isprint((unsigned char)*at))
			return err_set(err, ERR_INVALID, "%s holds a line break or another character that no key has",
			               endpoint->key_variable);
	return true;
}

static bool resolve_model(const struct pick *pick, const struct model_service *hosted, struct endpoint *endpoint,
                          struct err *err)
{
	const struct model_service *named = model_service_of(pick->provider) ?: model_service_of(endpoint->provider);

	/* A named service has no usual model, and some answer to those of the wire format that the user named. */
	bool as_named = !hosted || str_eq(hosted->base_url, named->base_url) ||
	                (pick->provider && is_among(hosted, named_services));

	endpoint->model = endpoint->model ?: (as_named ? named : hosted)->model;
	return endpoint->model ||
	       err_set(err, ERR_INVALID, "name a model: `waldo config set %smodel NAME`; `waldo models` has the names",
	               pick->prefix);
}

/* Takes off the one query that may be there. Any other might hold a key, and the address is shown and logged. */
static bool check_base_url(const struct pick *pick, struct endpoint *endpoint, struct host *host, struct arena *arena,
                           struct err *err)
{
	const char *url = endpoint->base_url ?: "", *query = strstr(url, VERSION_QUERY);
	struct bytes credentials;

	if (query && !query[strlen(VERSION_QUERY) + strspn(query + strlen(VERSION_QUERY), VERSION_CHARACTERS)]) {
		endpoint->query = query;
		url = arena_copy(arena, url, (size_t)(query - url));
	}
	endpoint->base_url = trimmed(url, "/", arena) ?: "";
	if (!url_authority(endpoint->base_url, &credentials, host, err))
		return err_context(err, "%sbase_url", pick->prefix);
	return !strpbrk(endpoint->base_url, "@?# ") ||
	       err_set(err, ERR_INVALID,
	               "%sbase_url may hold no password, space, or query but api-version; %skey_variable names a key",
	               pick->prefix, pick->prefix);
}

static bool resolve(const struct client *client, const struct pick *pick, struct endpoint *endpoint, struct err *err)
{
	const struct model_service *named = model_service_of(pick->provider), *hosted;
	struct host host;

	if (str_eq(pick->provider, "mock"))
		return resolve_mock(client, endpoint, err);
	if (pick->provider && !named)
		return err_set(err, ERR_INVALID, "%sprovider is \"%s\"; use one of %s", pick->prefix, pick->provider,
		               strs_join(provider_words(client->arena), ", ", client->arena));
	*endpoint =
	        (struct endpoint){named ? named->provider : "openai", .base_url = pick->base_url, .model = pick->model};
	if (!cloud_settle(pick->provider, endpoint, client->env, client->arena, err))
		return false;
	if (!endpoint->base_url && named)
		endpoint->base_url = named->base_url;
	if (!check_base_url(pick, endpoint, &host, client->arena, err))
		return false;
	hosted = service_at(&host, model_services) ?: service_at(&host, named_services);
	if (endpoint->cloud && !hosted && (named == model_service_of(endpoint->cloud) || cloud_is_azures(host.name)))
		hosted = model_service_of(endpoint->cloud);
	if (hosted && !is_secure(endpoint->base_url) && !host_is_loopback(&host))
		return err_set(err, ERR_INVALID, "%sbase_url would send a key to %s unencrypted; use https",
		               pick->prefix, host.name);
	if (hosted && !endpoint->cloud) {
		endpoint->service = hosted->name;
		endpoint->provider = named || is_among(hosted, named_services) ? endpoint->provider : hosted->provider;
	}
	return resolve_key(client, pick, hosted, endpoint, err) && resolve_model(pick, hosted, endpoint, err) &&
	       resolve_route(client, host, endpoint, err);
}

static struct pick pick_of(struct pick written, struct arena *arena)
{
	char *provider = arena_text(arena, written.provider);

	for (char *at = provider; at && *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return (struct pick){written.prefix,
	                     trimmed(provider, "", arena),
	                     trimmed(written.base_url, "/", arena),
	                     trimmed(written.model, "", arena),
	                     trimmed(written.key_variable, "", arena),
	                     written.key_command};
}

bool endpoints_resolve(struct hands *hands, const struct authority *authority, struct arena *arena,
                       struct endpoint_list *endpoints, struct err *err)
{
	OWNED(parser) struct parser parser = {hands};
	const struct settings *settings = &authority->settings;
	const struct client client = {
	        settings, authority->request.env, authority->secrets, authority->site.workspace, &parser, arena};
	struct pick first = pick_of((struct pick){"", settings->provider, settings->base_url, settings->model,
	                                          settings->key_variable, settings->key_command},
	                            arena);
	struct pick second = pick_of((struct pick){"fallback_", settings->fallback_provider,
	                                           settings->fallback_base_url, settings->fallback_model,
	                                           settings->fallback_key_variable, settings->fallback_key_command},
	                             arena);

	*endpoints = (struct endpoint_list){0};
	if (settings->reasoning &&
	    !strs_has(STRS("none", "minimal", "low", "medium", "high", "xhigh", "max"), settings->reasoning))
		return err_set(err, ERR_INVALID,
		               "reasoning is \"%s\"; use none, minimal, low, medium, high, xhigh or max",
		               settings->reasoning);
	if (settings->has_stray_key_command)
		return err_set(
		        err, ERR_INVALID,
		        "config.ini has a key_command, but does not say whose key it prints; set provider or base_url there too");
	if (!first.provider && !first.base_url && settings->mock_script)
		first.provider = "mock";
	if (!first.provider && !first.base_url && !choose_by_key(&client, &first, err))
		return false;
	if (!resolve(&client, &first, LIST_PUSH(arena, *endpoints), err))
		return false;
	if (!second.provider && !second.base_url) {
		if (!second.model)
			return true;
		second.provider = first.provider;
		second.base_url = first.base_url;
		second.key_command = second.key_command ?: second.key_variable ? NULL : first.key_command;
		second.key_variable = second.key_variable ? second.key_variable : first.key_variable;
	}
	return resolve(&client, &second, LIST_PUSH(arena, *endpoints), err) || err_context(err, "the fallback model");
}

bool endpoint_of_url(struct hands *hands, const struct authority *authority, const char *url, struct arena *arena,
                     struct endpoint *endpoint, struct err *err)
{
	OWNED(parser) struct parser parser = {hands};
	const struct client client = {&authority->settings, authority->request.env,
	                              .workspace = authority->site.workspace, .parser = &parser, .arena = arena};
	struct bytes credentials;
	struct host host;

	*endpoint = (struct endpoint){.base_url = arena_text(arena, url)};
	return url_authority(url, &credentials, &host, err) && resolve_route(&client, host, endpoint, err);
}
