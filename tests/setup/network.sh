#!/bin/sh
# Installs MCP's own HTTP servers, one for each revision, into the cache.
set -eu

[ -e "$WALDO_CACHE/mcp-http/installed" ] && exit 0
npm install --silent --ignore-scripts --prefix "$WALDO_CACHE/mcp-http" \
	@modelcontextprotocol/server@2.6.0 @modelcontextprotocol/server-everything@2026.8.31
touch "$WALDO_CACHE/mcp-http/installed"
