#!/bin/sh
# Installs MCP's conformance suite, and the newer Node that it needs: the release, and the preview that knows
# revision 2026-07-28. Without micromamba there is no such Node, and the tests say so.
set -eu

dir=$WALDO_CACHE/conformance
umask 022

if ! command -v micromamba >/dev/null; then
	echo "micromamba is missing, so the MCP conformance tests will be skipped" >&2
	exit 0
fi
rm -rf "$dir"
micromamba create --quiet --yes --no-rc --root-prefix "$dir/mamba" --prefix "$dir/node" --override-channels \
	--channel conda-forge nodejs=24.16.0
rm -rf "$dir/mamba"
PATH=$dir/node/bin:$PATH npm install --silent --ignore-scripts --prefix "$dir" @modelcontextprotocol/conformance@0.1.16 \
	conformance-preview@npm:@modelcontextprotocol/conformance@0.2.0-alpha.12
chmod -R a+rX "$dir"
