#!/bin/sh
# Installs two generations of husky into the cache.
set -eu

npm install --silent --ignore-scripts --prefix "$WALDO_CACHE/husky" husky@9.1.7 husky8@npm:husky@8.0.3
