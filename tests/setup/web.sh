#!/bin/sh
# Installs schemathesis, which tests the web API, and TypeScript, which checks the page's types.
set -eu

schemathesis=schemathesis==4.32.5
typescript=typescript@5.9
dir=$WALDO_CACHE/web

/usr/bin/python3 -m venv "$dir"
"$dir/bin/pip" install --quiet "$schemathesis"
npm install --prefix "$dir" --loglevel error --no-audit --no-fund --ignore-scripts "$typescript"
