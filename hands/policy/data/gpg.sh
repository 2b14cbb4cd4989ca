#!/bin/sh
# waldo puts this ahead of gpg, so that git can sign while the user's keys stay closed. gpg gets a folder with only the
# public keys, and the agent's restricted socket, which signs but hands out no key. It runs confined, like any command.

PATH=${PATH#*"${0%/*}":}
users=${GNUPGHOME:-$HOME/.gnupg}

case " $* " in
*" -bsau "*)
	agent=$(gpgconf --list-dirs agent-extra-socket)
	[ -S "$agent" ] || exec gpg "$@"
	;;
*" --status-fd=1 --verify "*) agent=/dev/null ;;
*) exec gpg "$@" ;;
esac

GNUPGHOME=$(mktemp -d) || exit 2
export GNUPGHOME
trap 'rm -rf "$GNUPGHOME"' EXIT
ln -s "$agent" "$GNUPGHOME/S.gpg-agent"
mkdir "$GNUPGHOME/public-keys.d"
for ring in pubring.kbx pubring.gpg public-keys.d/pubring.db; do
	[ ! -f "$users/$ring" ] || cat "$users/$ring" >"$GNUPGHOME/$ring"
done

# From version 2.4 a daemon keeps the public keys.
if [ -f "$GNUPGHOME/public-keys.d/pubring.db" ]; then
	echo use-keyboxd >"$GNUPGHOME/common.conf"
	trap 'gpgconf --kill keyboxd; rm -rf "$GNUPGHOME"' EXIT
	gpgconf --launch keyboxd
fi
gpg --no-autostart "$@"
