#include "brain/providers/pool.h"

struct model_pool *model_pool_new(struct loop *loop, struct conn *hands)
{
	struct model_pool *pool = xalloc(sizeof(*pool));

	pool->http = http_open(loop, hands);
	return pool;
}

void model_pool_free(struct model_pool *pool)
{
	multi_free(pool->http.multi);
	arena_release(&pool->arena);
	free(pool);
}

struct model_record *model_pool_record(struct model_pool *pool, const struct endpoint *endpoint)
{
	OWNED(mem) char *name = xformat("%s %s %s", endpoint->provider, endpoint->model, endpoint->base_url ?: "");

	EACH_LINKED (known, pool->records)
		if (str_eq(known->name, name))
			return known;

	struct model_record *record = arena_alloc(&pool->arena, sizeof(*record));

	record->name = arena_text(&pool->arena, name);
	LINK(pool->records, record);
	return record;
}
