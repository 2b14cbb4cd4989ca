/* What a model calls a plug-in's tool. The brain offers that name, and hands holds calls to it. */
#pragma once

#include "common/buf.h"

#define TOOL_NAME_MAX_OWN 128 /* of a server's own name for a tool, as MCP has it */
#define TOOL_NAME_MAX 64
#define RESOURCES_TOOL "mcp_resources" /* to list or read a server's resources counts as a call of this tool of its */

/* Whether a server's own name for a tool is one that MCP allows. */
bool tool_name_valid(struct bytes own);

/* MCP has no rule for a prompt's, and some have spaces. */
bool prompt_name_valid(struct bytes own);

/* mcp__SERVER__TOOL, in the letters and the length that every provider takes. `name` starts empty. */
void tool_name_for_model(struct buf *name, const char *server, const char *own);
