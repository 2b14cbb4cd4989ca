/* Finds every occurrence of a word, overlapping ones too, in linear time (Knuth, Morris and Pratt). Pure. */
#pragma once

#include "common/base.h"

struct finder {
	struct bytes text, word;
	uint32_t *border;
	size_t at, matched;
};

void finder_start(struct finder *finder, struct bytes text, struct bytes word);

/* The next that starts at a multiple of `unit`. */
bool finder_next(struct finder *finder, size_t unit, size_t *start);
void finder_release(struct finder *finder);

/* All three, for the first. An empty word is nowhere. */
bool finder_first(struct bytes text, struct bytes word, size_t *start);
