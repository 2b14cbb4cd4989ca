/* Tells clients that something has changed, and not what, so that they need not poll. */
#pragma once

#include "hands/core/hands.h"

bool HANDLER(watch);

/* Call it in the same turn of the loop as the change. */
void watch_tell(struct hands *hands);
