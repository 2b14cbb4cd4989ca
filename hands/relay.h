/* History, diff and undo can take long, so waldo-journal does them: one process a request. */
#pragma once

#include "hands/hands.h"

/* Has the journals drop what is past their limits. */
void relay_prune(struct hands *hands);
