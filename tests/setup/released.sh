#!/bin/sh
# Builds the last release into the cache, so that tests can open what it stores. A tree with no history has none.
set -eu

commit=f8c3da0
git cat-file -e "$commit^{commit}" 2>/dev/null || exit 0
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
git archive "$commit" | tar -x -C "$tree"
env -u MAKEFLAGS -u WERROR make -C "$tree" -j"$(nproc)" CFLAGS=-O0
rm -rf "$WALDO_CACHE/released"
cp -r "$tree/build/bin" "$WALDO_CACHE/released"
