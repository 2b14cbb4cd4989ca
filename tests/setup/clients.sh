#!/bin/sh
# Installs the official MCP and ACP clients into the cache.
set -eu

[ -e "$WALDO_CACHE/clients/installed" ] && exit 0
npm install --silent --ignore-scripts --prefix "$WALDO_CACHE/clients" @modelcontextprotocol/client@2.6.0 \
	@agentclientprotocol/sdk@2.12.1
touch "$WALDO_CACHE/clients/installed"
