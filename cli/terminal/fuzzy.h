/* How well a few typed letters stand for a name or a path. Pure. */
#pragma once

#include "common/base.h"

/* 0 unless `text` has the letters of `typed` in that order, in either case; else more for a better match. The time
 * grows with the length of `text`. */
int fuzzy_score(const char *typed, const char *text);
