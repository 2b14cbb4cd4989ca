/* What outlives a turn. */
#pragma once

#include "brain/providers/manners.h"
#include "brain/providers/model.h"
#include "brain/providers/retry.h"
#include "brain/providers/transfer.h"
#include "common/arena.h"

/* Of each model that a turn has named. */
struct model_record {
	const char *name;
	struct breaker breaker;
	struct manners manners; /* those of its last request that was answered */
	int64_t manners_until;  /* a server may change */
	struct model_record *next;
};

struct model_pool {
	struct http http;
	struct arena arena;
	struct model_record *records;
};

struct model_record *model_pool_record(struct model_pool *pool, const struct endpoint *endpoint);
