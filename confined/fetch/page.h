/* The `fetch` tool: one URL, as text or an image. */
#pragma once

#include "proto/messages.h"

/* Blocks, with no time limit: hands keeps that, since it knows when the user is being asked.
 * A failure is an output too. */
struct tool_output page_fetch(const struct tool *tool, struct strs env, struct arena *arena);
