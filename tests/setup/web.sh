#!/bin/sh
# Installs what tests the web API and the page, and what checks the page's source. Debian has Firefox but not its
# driver; without micromamba there is none, and the tests say so.
set -eu

schemathesis=schemathesis==4.32.5
dir=$WALDO_CACHE/web
umask 022

/usr/bin/python3 -m venv "$dir"
"$dir/bin/pip" install --quiet "$schemathesis"
npm install --prefix "$dir" --loglevel error --no-audit --no-fund --ignore-scripts typescript@5.9 axe-core@4.14.1 \
	@biomejs/biome@2.3

if ! command -v micromamba >/dev/null; then
	echo "micromamba is missing, so the page's tests in Firefox will be skipped" >&2
	exit 0
fi
rm -rf "$dir/gecko"
micromamba create --quiet --yes --no-rc --root-prefix "$dir/mamba" --prefix "$dir/gecko" --override-channels \
	--channel conda-forge geckodriver
rm -rf "$dir/mamba"
chmod -R a+rX "$dir"
