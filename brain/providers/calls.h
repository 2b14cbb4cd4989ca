/* Servers and proxies send a call's arguments again, or the whole call. It must still run once. Pure. */
#pragma once

#include "brain/providers/draft.h"

/* After the last event: leaves each call once, with its arguments once. */
void calls_settle(struct draft *draft);
