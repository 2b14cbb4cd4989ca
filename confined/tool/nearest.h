/* Why an edit's `old` is not in a text, and what is most like it. Pure, and linear in the two. */
#pragma once

#include "common/err.h"

/* Adds to the error's sentence the cause, the remedy, and as many numbered lines of `text` as fit. */
void nearest_explain(struct bytes text, struct bytes old, struct err *err);
