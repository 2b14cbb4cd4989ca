#!/bin/bash
# Makes the zip and the per-user MSI. Run it from the top of the tree.
#
# Usage: dist.sh RELEASE PROGRAMS OUT
#
# To sign the programs and the MSI, set WINDOWS_CERTIFICATE to a PKCS#12 file. Optional:
# WINDOWS_CERTIFICATE_PASSWORD_FILE, and WINDOWS_TIMESTAMP_URL for an RFC 3161 server.
set -euo pipefail
export LC_ALL=C TZ=UTC
umask 022

release=$1 programs=$2 out=$3
name=waldo-$release-windows-x64
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
stage=$work/$name

# strip and zip would otherwise write the time of day. 1980 is the earliest that a zip can hold.
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-315532800}

sign() {
	[ -n "${WINDOWS_CERTIFICATE:-}" ] || return 0
	osslsigncode sign -h sha256 -n waldo -pkcs12 "$WINDOWS_CERTIFICATE" \
		${WINDOWS_CERTIFICATE_PASSWORD_FILE:+-readpass "$WINDOWS_CERTIFICATE_PASSWORD_FILE"} \
		${WINDOWS_TIMESTAMP_URL:+-ts "$WINDOWS_TIMESTAMP_URL"} \
		-in "$1" -out "$work/signed" </dev/null >"$work/sign.log" 2>&1 || {
		cat "$work/sign.log" >&2
		echo "cannot sign with $WINDOWS_CERTIFICATE; check the file and its password" >&2
		exit 1
	}
	mv "$work/signed" "$1"
}

stage_files() {
	local program
	mkdir "$stage"
	for program in "$programs"/*.exe; do
		x86_64-w64-mingw32-strip -o "$stage/${program##*/}" "$program"
		sign "$stage/${program##*/}"
	done
	sed 's/$/\r/' LICENSE >"$stage/LICENSE.txt"
	sed 's/$/\r/' "$programs/THIRD-PARTY-NOTICES.txt" >"$stage/THIRD-PARTY-NOTICES.txt"
	cp "$programs/xdiff-source.tar.gz" "$stage"
	touch -d "@$SOURCE_DATE_EPOCH" "$stage"/*
}

sql() {
	msibuild "$work/$name.msi" -q "$1"
}

schedule() {
	sql "INSERT INTO InstallExecuteSequence (Action, Condition, Sequence) VALUES ('$1', '$3', $2)"
}

# Type 98 runs a command line as the user, waits for it, and goes on whatever its status.
run_waldo() {
	sql "INSERT INTO CustomAction (Action, Type, Source, Target)
		VALUES ('$1', 98, 'TARGETDIR', '\"[INSTALLDIR]waldow.exe\" $2')"
	schedule "$1" "$3" "$4"
}

make_msi() {
	find "$stage" -type f | sort | wixl-heat --prefix "$stage/" --directory-ref INSTALLDIR --component-group Files \
		--var var.Stage --win64 >"$work/files.wxs"
	cp packaging/windows/waldo.wxs "$work"
	# wixl takes no absolute path to a file.
	(cd "$work" && wixl --arch x64 -D "Release=$release" -D "Stage=$name" -D Win64=yes -o "$name.msi" waldo.wxs files.wxs)

	# Without its version here, an upgrade would leave a program out in favour of the one that it removes.
	local program
	for program in "$stage"/*.exe; do
		sql "UPDATE File SET Version = '$release.0', Language = '1033' WHERE FileName = '${program##*/}'"
	done

	# "=-" sets it on install and takes it out on uninstall; [~] is the rest of the user's PATH.
	sql "CREATE TABLE Environment (Environment CHAR(72) NOT NULL, Name CHAR(255) NOT NULL LOCALIZABLE,
		Value CHAR(255) LOCALIZABLE, Component_ CHAR(72) NOT NULL PRIMARY KEY Environment)"
	sql "INSERT INTO Environment (Environment, Name, Value, Component_)
		VALUES ('Path', '=-PATH', '[~];[INSTALLDIR]', 'Registration')"
	schedule RemoveEnvironmentStrings 3300 ''
	schedule WriteEnvironmentStrings 5200 ''

	# Before InstallValidate, at 1400, looks for files that are in use. An upgrade withdraws nothing.
	run_waldo StopWaldo stop 1380 'Installed OR EARLIER'
	run_waldo WithdrawWaldo 'service uninstall' 1390 'REMOVE~="ALL" AND NOT UPGRADINGPRODUCTCODE'
	sign "$work/$name.msi"
}

stage_files
(cd "$work" && zip -qX "$name.zip" "$name"/*)
make_msi
mkdir -p "$out"
rm -f "$out"/waldo-*-windows-x64.{zip,msi}
mv "$work/$name".{zip,msi} "$out"
echo "  made $out/$name.zip and .msi${WINDOWS_CERTIFICATE:+, signed}"
