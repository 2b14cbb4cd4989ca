#!/bin/sh
# Runs a command from the top of the tree, never as root. Under root it runs as the user
# waldo-test, in a copy that this user can read, with a clean environment and a fresh HOME.
# WALDO_BIN is the folder of the programs to test.
set -eu

if [ "$(id -u)" != 0 ]; then
	WALDO_BIN=$(realpath "$WALDO_BIN") exec "$@"
fi

id waldo-test >/dev/null 2>&1 || useradd --system --no-create-home --shell /bin/sh waldo-test
copy=$(mktemp -d /var/tmp/waldo-run.XXXXXX)
home=$(mktemp -d /home/waldo-run.XXXXXX) # some tests need a folder that is not a temporary one
trap 'chmod -R u+rwx "$copy" "$home"; rm -rf "$copy" "$home"' EXIT
trap 'exit 130' INT TERM
mkdir -p "$copy/tree/build"
tar -c --exclude=./build --exclude=./.git . | tar -x -C "$copy/tree"
cp -a "$WALDO_BIN" "$copy/tree/build/bin"
for extra in build/windows/bin build/windows/tests build/dist; do
	[ ! -d "$extra" ] || cp -a --parents "$extra" "$copy/tree"
done
chown -R waldo-test: "$copy" "$home"

for setting in $(env | grep -E '^(WALDO_(CACHE|TEST_[A-Z_]+)|[A-Z]+SAN_OPTIONS|GCOV_PREFIX[A-Z_]*|CI|TERM)=[^ ]*$'); do
	set -- "$setting" "$@"
done
(cd "$copy/tree" && setpriv --reuid waldo-test --regid waldo-test --init-groups \
	env -i HOME="$home" USER=waldo-test LANG=C.UTF-8 PATH="$copy/tree/build/bin:/usr/local/bin:/usr/bin:/bin" \
	WALDO_BIN="$copy/tree/build/bin" "$@")
