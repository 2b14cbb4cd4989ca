/* The `search` tool: one query to the user's search service, and its results as text. */
#pragma once

#include "proto/messages.h"

/* Blocks, as page_fetch does. A failure is an output too. */
struct tool_output search_run(const struct tool *tool, struct strs env, struct arena *arena);
