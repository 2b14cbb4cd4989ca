#!/bin/sh
# Installs the package tools that Debian lacks into the cache.
set -eu

npm install --silent --ignore-scripts --prefix "$WALDO_CACHE/tools" pnpm@10.34.10
/usr/bin/python3 -m pip install --quiet --upgrade --target "$WALDO_CACHE/tools/python" uv==0.14.0
