/* Fetches a document, such as a list of models, from an endpoint of the turn. */
#include "brain/providers/address.h"
#include "brain/providers/pool.h"

#define PATIENCE_MS 30000

struct model_get {
	struct model_get_spec spec;
	struct model_access access;
	char *path;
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
		err_set(&err, ERR_LIMIT, "%s sent over %d MiB", get->access.endpoint.base_url,
		        (int)(get->spec.max_bytes / MIB));
	else if (fault->kind)
		fault_explain(fault, &get->access.endpoint, fault->kind == FAULT_KEY || fault->kind == FAULT_TLS, &err);
	else {
		get->spec.done(get->spec.arg, buf_bytes(&get->body), NULL);
		return;
	}
	get->spec.done(get->spec.arg, (struct bytes){0}, &err);
}

static void on_key(void *arg, const struct err *err)
{
	OWNED(arena) struct arena arena = {0};
	struct model_get *get = arg;
	const struct endpoint *endpoint = &get->access.endpoint;

	if (err) {
		get->spec.done(get->spec.arg, (struct bytes){0}, err);
		return;
	}

	struct http_request request = address_request(&get->access, address_below(endpoint, get->path, &arena),
	                                              (struct bytes){get->sent.at, get->sent.n}, &arena);

	transfer_start(&get->transfer, endpoint, &request);
	transfer_await(&get->transfer, PATIENCE_MS);
}

struct model_get *model_get(struct model_pool *pool, const struct think *turn, const struct model_get_spec *spec)
{
	struct model_get *get = xalloc(sizeof(*get));
	struct model_access access = access_to(&pool->http, turn, spec->endpoint);

	*get = (struct model_get){
	        *spec, access, xformat("%s", spec->path), {&pool->http, access.dial, on_data, on_ended, get}};
	if (spec->body)
		json_append(&get->sent, spec->body);
	if (access_is_ready(&get->access))
		on_key(get, NULL);
	else
		access_renew(&get->access, on_key, get);
	return get;
}

void model_get_free(struct model_get *get)
{
	if (!get)
		return;
	transfer_release(&get->transfer);
	access_release(&get->access);
	free(get->path);
	buf_release(&get->sent);
	buf_release(&get->body);
	free(get);
}
