/* file:// addresses. */
#pragma once

#include "common/arena.h"

/* The absolute path that one names. NULL if it is of another scheme or host, or holds a NUL. */
const char *address_path(const char *address, struct arena *arena);
