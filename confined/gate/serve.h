/* waldo-gate's work, which differs by system. */
#pragma once

#include "common/base.h"

#define GATE_USAGE "this program is started by waldo-hands; see `waldo start`"

/* The exit status. */
int gate_serve(struct strs args);
