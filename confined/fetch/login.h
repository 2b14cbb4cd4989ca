#pragma once

#include "common/base.h"

/* Logs in to the MCP server at `url`, for `waldo mcp login`. Each line of stdin is an address that the browser may have
 * been sent back to. Each line of stdout is a JSON object: {"open", "port"}, {"note"}, or last {"scope"} or {"error"}.
 */
bool login_run(const char *url, struct strs env);
