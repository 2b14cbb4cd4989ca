#!/bin/sh
# Installs MCP's own servers, of both revisions, into the cache.
set -eu

npm install --silent --ignore-scripts --prefix "$WALDO_CACHE/mcp" @modelcontextprotocol/server@2.6.0 \
	@modelcontextprotocol/server-everything@2026.8.31 @modelcontextprotocol/server-filesystem@2026.8.31
