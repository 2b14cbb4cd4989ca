#!/bin/bash
# Builds a copy of the sources in another folder, with no compiler cache, and compares its
# executables with those in build/windows/bin. The two builds share the libraries.
set -euo pipefail

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
tar -c --exclude=./build --exclude=./.git . | tar -x -C "$copy"
CCACHE_DISABLE=1 make -s -C "$copy" windows >/dev/null
diff -r build/windows/bin "$copy/build/windows/bin"
echo "  the executables of two builds are identical"
