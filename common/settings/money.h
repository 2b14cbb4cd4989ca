/* Dollars, counted in millionths, and the settings that hold them. */
#pragma once

#include "common/settings/settings.h"

#define MONEY_DOLLAR 1000000
#define MONEY_NO_LIMIT (-1)

/* Takes 5, 0.50, .5 and $5. */
bool money_parse(const char *text, int64_t *amount);

/* Appends "$12.34", "$0.0042", or "<$0.0001": only nothing reads as zero. */
void money_show(struct buf *out, int64_t amount);

/* The value of a setting such as max_cost. NULL and "none" are MONEY_NO_LIMIT. */
bool money_limit(const char *setting, const char *text, int64_t *limit, struct err *err);

/* An item of the setting `prices`: for a million tokens of input, output, cache reads and cache writes. */
struct stated_price {
	const char *model;
	int64_t amounts[4];
	size_t n;
};

bool money_stated_price(const char *item, struct stated_price *price, struct arena *arena, struct err *err);

/* Whether the limits and the prices can all be understood. */
bool money_check_settings(const struct settings *settings, struct err *err);
