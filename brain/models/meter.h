/* What a turn knows of its models, and what it has spent on them. Its sub-agents share it. */
#pragma once

#include "brain/models/source.h"

struct meter;

/* Tells `model` what the cache knows. With `learns`, it also fetches the listing of a hosted service that is due, and
 * tells the model again when that has come. All is borrowed. Fails if a limit or a price in the settings is unsound. */
struct meter *meter_open(struct source_means means, const struct settings *settings, struct model *model, bool learns,
                         struct err *err);
void meter_close(struct meter *meter); /* NULL is fine */

/* Calls `ready` once no listing is on its way, which may be at once. */
void meter_await(struct meter *meter, void (*ready)(void *arg), void *arg);

/* Whether a spending limit is set that cannot be kept with the prices that are known now. */
bool meter_lacks_price(const struct meter *meter);

/* Counts a reply of that endpoint, and sets the cost in `usage`. */
void meter_charge(struct meter *meter, size_t endpoint, struct model_usage counted, struct usage *usage);

/* Whether a model may be asked again. ERR_LIMIT once a limit is reached; another code if it cannot be kept. */
bool meter_allows(const struct meter *meter, struct err *err);
