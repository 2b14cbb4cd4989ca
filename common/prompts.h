/* The prompts that are built in, and how a /name is written. The brain expands them, and front ends list them. */
#pragma once

#include "common/base.h"

/* clang-format off */
#define BUILT_IN_PROMPTS(ROW) \
	ROW(init,   "",       "write an AGENTS.md for this project") \
	ROW(review, "[WHAT]", "review the uncommitted changes, or what you name; changes nothing") \
	ROW(mcp,    "",       "list the plug-ins, with their tools and prompts")
/* clang-format on */

#define PROMPT_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-:"

/* The length of the name in a line that is "/name" or "/name words"; else 0, as for "/etc/hosts is wrong". */
static inline size_t prompt_name_length(const char *line)
{
	size_t n = *line == '/' ? strspn(line + 1, PROMPT_NAME_CHARACTERS) : 0;

	return n && strchr(" \t\r\n", line[n + 1]) ? n : 0;
}
