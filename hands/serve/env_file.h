/* The `envFile` of an MCP server. */
#pragma once

#include "hands/session/session.h"

/* Puts the file's variables before the server's own `env`, which so has the last word. */
bool env_file_add(const struct caller *caller, bool users_own, struct mcp_server *server, struct arena *arena,
                  struct err *err);
