/* The `fetch` tool: one URL, as text or an image. */
#pragma once

#include "proto/messages.h"

#define PAGE_SECONDS 30

/* Blocks. A failure is an output too. */
struct tool_output page_fetch(const struct tool *tool, struct strs env, struct arena *arena);
