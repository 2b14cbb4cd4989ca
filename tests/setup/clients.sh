#!/bin/sh
# Installs the official MCP and ACP clients into the cache.
set -eu

npm install --silent --ignore-scripts --prefix "$WALDO_CACHE/clients" @modelcontextprotocol/client@2.6.0 \
	@agentclientprotocol/sdk@2.12.1
