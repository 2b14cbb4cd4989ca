/* What an editor sends, and the /names that it may. Pure; the caller owns the JSON that is returned. */
#pragma once

#include "common/json.h"
#include "proto/messages.h"

/* A turn, but for its session, from a prompt's content blocks. */
bool acp_prompt(const json_t *blocks, struct turn *turn, struct arena *arena, struct err *err);

/* The reverse, for a turn that the editor did not start. */
const char *acp_typed(const struct turn_started *started, struct arena *arena);

/* The update that lists them all. Of `announced`, only the plug-ins' prompts count. */
json_t *acp_commands(struct named_prompt_list skills, struct named_prompt_list announced);

/* Appends an editor's list of MCP servers as an `mcpServers` file; nothing if it is empty. */
void acp_servers(const json_t *servers, struct buf *file);
