#!/bin/bash
# Prints the licences of all that is linked into the Windows programs.
#
# Usage: notices.sh PREFIX    (the one that libs.sh prints)
set -euo pipefail
export LC_ALL=C

section() {
	printf '\n======== %s ========\n\n' "$1"
	cat "$2"
}

notices=$(
	echo "The programs are linked statically with these libraries."
	echo
	echo "waldo-journal.exe uses xdiff, under the GNU LGPL, version 2.1 or later. Its source, as built, is in"
	echo "xdiff-source.tar.gz; git-xdiff.h there is waldo's own. To use a changed xdiff, build waldo from its"
	echo "source with 'make windows': packaging/windows/libs.sh has the recipe."
	for origin in "$1"/share/*/source; do
		library=${origin%/source}
		licence=$library/COPYING
		[ -f "$licence" ] || licence=$library/copyright
		section "${library##*/} (from Debian's source package $(cat "$origin"))" "$licence" || exit
	done
	for package in node-markdown-it node-prismjs; do
		section "${package#node-} (in the web page)" "/usr/share/doc/$package/copyright" || exit
	done
	section "the mingw-w64 runtime" /usr/share/doc/mingw-w64-common/copyright &&
		section "the GCC runtime" /usr/share/doc/gcc-mingw-w64-base/copyright
)
printf '%s\n' "$notices"

# Debian's copyright files refer to the longer licences by their paths.
grep -oE '/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]' <<<"$notices" | sort -u | while read -r licence; do
	[ ! -f "$licence" ] || section "$licence" "$licence"
done
