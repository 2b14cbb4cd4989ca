/* MCP's messages, as a server reads and writes them. Pure; the caller owns the JSON that is returned. */
#pragma once

#include "cli/adapters/rpc.h"

/* The revisions that a method is in: those that begin with `initialize`, the stateless one, or both. */
enum mcp_era { ERA_HANDSHAKE = 1, ERA_STATELESS = 2, ERA_ANY = 3 };

/* Fails the request unless it is well formed for a revision of `era`. */
bool mcp_admit(const struct rpc *rpc, json_t *id, const json_t *params, enum mcp_era era);
bool mcp_is_stateless(const json_t *params);

/* What a stateless request says that its client can do. */
const json_t *mcp_capabilities(const json_t *params);

/* Answers the request that had these `params`. It takes over `result`. */
void mcp_reply(const struct rpc *rpc, json_t *id, const json_t *params, json_t *result);

json_t *mcp_initialized(const json_t *params);
json_t *mcp_discovered(void);

/* From the answer of a TURN_TOOLS. */
json_t *mcp_listing(const json_t *params, const char *definitions);

/* `images` is an array of what mcp_image gave, or NULL. */
json_t *mcp_result(const char *text, json_t *images, bool failed);
json_t *mcp_image(const struct tool_image *image);

/* Whether a tool of that name could exist, with other settings or plug-ins. */
bool mcp_may_be_tool(const char *name);

/* A result that asks a stateless client for its roots, and those that it sends with its next try; NULL if none. */
json_t *mcp_roots_wanted(void);
json_t *mcp_roots_given(const json_t *params);

/* The local folders in a result of roots/list, in order. */
struct strs mcp_root_paths(const json_t *roots, struct arena *arena);
