/* Values that must not be arguments: typed unseen at the terminal, or piped in. */
#pragma once

#include "common/arena.h"
#include "common/err.h"

/* All of stdin as text, without a BOM or its last line end; NULL on failure. ERR_LIMIT past `max` bytes. */
char *hidden_piped(size_t max, struct arena *arena, struct err *err);
const char *hidden_typed(const char *question, struct arena *arena, struct err *err);
bool hidden_is_typed(void);
