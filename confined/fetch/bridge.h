/* Makes an MCP server that speaks streamable HTTP look like one that speaks stdio. */
#pragma once

#include "common/err.h"

/* Runs until stdin ends. Every request gets one response: the server's, or an error that says why not. */
bool bridge_run(const char *url, struct strs env, struct err *err);
