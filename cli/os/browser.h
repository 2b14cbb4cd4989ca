#pragma once

#include "common/arena.h"

/* The argv that shows a web address on this user's desktop; empty if they have none here. */
struct strs browser_program(const char *url, struct strs env, struct arena *arena);
