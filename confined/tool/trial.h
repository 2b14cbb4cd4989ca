/* What `waldo doctor` has a confined command try. */
#pragma once

#include "common/err.h"

/* Makes a server of each kind, and sends it a byte. */
bool trial_of_sockets(struct err *err);
