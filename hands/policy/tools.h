/* What lets package tools use the user's caches, beside their private ones. Each system has its own way. */
#pragma once

#include "hands/policy/state.h"

/* NAME=value, in place of those in `env`, which is a confined command's environment so far. */
struct strs tools_variables(const struct policy *policy, struct cap_list caps, struct strs env, struct arena *arena);
