#!/bin/sh
# Installs ruff, which Debian does not ship, into the cache.
set -eu

/usr/bin/python3 -m venv "$WALDO_CACHE/lint"
"$WALDO_CACHE/lint/bin/pip" install --quiet "ruff==0.17.8"
