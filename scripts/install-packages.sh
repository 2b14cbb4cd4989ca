#!/bin/sh
# Installs the Debian packages that the given lists name and that are missing.
set -eu

if ! command -v apt-get >/dev/null; then
	echo "This is not Debian or Ubuntu; make sure that the equivalents of these are installed:" >&2
	cat "$@" | xargs >&2
	exit 0
fi

# A file, since a full machine's list is longer than an argument may be.
installed=$(mktemp)
trap 'rm -f "$installed"' EXIT
dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\n' | sed -n 's/^installed //p' | tr -s ', ' '\n' >"$installed"
missing=$(sed '/^#/d; /^$/d' "$@" | sort -u | grep -vxFf "$installed" | xargs)
[ -n "$missing" ] || exit 0

echo "Installing: $missing" >&2
as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}
as_root apt-get -qq update
# shellcheck disable=SC2086 # one word a package
as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install -y --no-install-recommends $missing >&2
