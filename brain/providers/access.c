#include "brain/providers/access.h"

#include "brain/providers/sigv4.h"

struct model_access access_to(const struct http *http, const struct think *turn, size_t endpoint)
{
	return (struct model_access){http, {turn->token, (int64_t)endpoint}, turn->endpoints.at[endpoint]};
}

bool access_is_ready(const struct model_access *access)
{
	return !access->endpoint.key_command ||
	       (access->has_credentials && (!access->given.day || str_starts(sigv4_now().text, access->given.day)));
}

static void take(struct model_access *access, const struct model_credentials *given)
{
	MSG_COPY(model_credentials, &access->given, given, &access->arena);
	access->endpoint.key = access->given.key;
	access->has_credentials = true;
}

static void on_credentials(void *arg, struct frame *response, const struct err *failure)
{
	OWNED(arena) struct arena arena = {0};
	struct model_access *access = arg;
	const struct endpoint *endpoint = &access->endpoint;
	struct model_credentials given;
	struct err err;

	access->request = 0;
	if (response && MSG_READ(response->message, model_credentials, &given, &arena, &err)) {
		take(access, &given);
		access->renewed(access->arg, NULL);
		return;
	}

	const char *why = arena_text(&arena, (failure ?: &err)->text);

	if (endpoint->key_variable)
		err_set(&err, ERR_DENIED,
		        "%s needs credentials, and `%s` gave none: %s. Run it to see why, or set %s%s",
		        endpoint->base_url, endpoint->key_command, why, endpoint->key_variable,
		        endpoint->region ? ", or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY" : "");
	else
		err_set(&err, ERR_DENIED, "key_command gave no key: %s%s", why,
		        failure && failure->code == ERR_CONFIG ? "" : ". Run it yourself to see why");
	access->renewed(access->arg, &err);
}

void access_renew(struct model_access *access, void (*renewed)(void *arg, const struct err *err), void *arg)
{
	access->renewed = renewed;
	access->arg = arg;
	access->has_credentials = false;
	access->request = conn_request(access->http->hands, MSG(model_key, access->dial.token, access->dial.endpoint),
	                               (struct expect){.done = on_credentials, .arg = access});
}

void access_cancel(struct model_access *access)
{
	if (access->request) {
		conn_cancel(access->http->hands, access->request);
		conn_forget(access->http->hands, access->request);
	}
	access->request = 0;
}

void access_share(struct model_access *access, const struct model_access *other)
{
	if (other->has_credentials)
		take(access, &other->given);
}

void access_release(struct model_access *access)
{
	access_cancel(access);
	arena_release(&access->arena);
}
