/* Fetches a document, such as a list of models, from an endpoint of the turn. */
#include "brain/providers/pool.h"
#include "brain/providers/provider.h"

#define PATIENCE_MS 30000

struct model_get {
	struct model_get_spec spec;
	const struct endpoint *endpoint;
	struct transfer transfer;
	struct buf sent, body;
};

static bool on_data(void *arg, struct bytes piece)
{
	struct model_get *get = arg;

	buf_add(&get->body, piece.at, piece.n);
	transfer_await(&get->transfer, PATIENCE_MS);
	return get->body.n <= get->spec.max_bytes;
}

static void on_ended(void *arg, const struct fault *fault)
{
	struct model_get *get = arg;
	struct err err;

	if (get->body.n > get->spec.max_bytes)
		err_set(&err, ERR_LIMIT, "%s sent over %d MiB", get->endpoint->base_url,
		        (int)(get->spec.max_bytes / MIB));
	else if (fault->kind)
		fault_explain(fault, get->endpoint, fault->kind == FAULT_KEY || fault->kind == FAULT_TLS, &err);
	else {
		get->spec.done(get->spec.arg, buf_bytes(&get->body), NULL);
		return;
	}
	get->spec.done(get->spec.arg, (struct bytes){0}, &err);
}

struct model_get *model_get(struct model_pool *pool, const struct think *turn, const struct model_get_spec *spec)
{
	OWNED(arena) struct arena arena = {0};
	struct model_get *get = xalloc(sizeof(*get));
	const struct endpoint *endpoint = &turn->endpoints.at[spec->endpoint];
	struct http_request request = {provider_url_below(endpoint, spec->path, &arena)};

	*get = (struct model_get){
	        *spec, endpoint, {&pool->http, {turn->token, (int64_t)spec->endpoint}, on_data, on_ended, get}};
	if (spec->body) {
		json_append(&get->sent, spec->body);
		request.body = buf_bytes(&get->sent);
	}
	request.headers = provider_headers(provider_named(endpoint->provider), endpoint, &arena);
	transfer_start(&get->transfer, endpoint, &request);
	transfer_await(&get->transfer, PATIENCE_MS);
	return get;
}

void model_get_free(struct model_get *get)
{
	if (!get)
		return;
	transfer_release(&get->transfer);
	buf_release(&get->sent);
	buf_release(&get->body);
	free(get);
}
