#!/bin/sh
# pack.sh STAGE OUT: makes the .deb from STAGE/root, and the source tarball, in OUT.
# DEBFULLNAME and DEBEMAIL name the maintainer.
set -eu
umask 022
export LC_ALL=C TZ=UTC

stage=$(realpath "$1")
mkdir -p "$2"
out=$(realpath "$2")
root=$stage/root
version=$(sed -n 's/^#define WALDO_RELEASE "\(.*\)"/\1/p' common/base.h)
arch=$(dpkg --print-architecture)
maintainer="${DEBFULLNAME:-The waldo authors} <${DEBEMAIL:-maintainers@waldo.example.org}>"
docs=$root/usr/share/doc/waldo

strip --remove-section=.comment "$root"/usr/lib/waldo/*
cp LICENSE "$docs/copyright"
for package in node-markdown-it node-prismjs; do
	cp "/usr/share/doc/$package/copyright" "$docs/copyright.${package#node-}" # they are part of the web page
done
install -D -m 644 packaging/deb/lintian-overrides "$root/usr/share/lintian/overrides/waldo"
printf 'waldo (%s) stable; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n' "$version" "$version" "$maintainer" \
	"$(date -R -d "@$SOURCE_DATE_EPOCH")" >"$docs/changelog"
gzip -9n "$docs/changelog" "$root"/usr/share/man/man*/*

# dpkg-shlibdeps insists on being run in a source package.
mkdir -p "$stage/debian" "$root/DEBIAN"
printf 'Source: waldo\n\nPackage: waldo\nArchitecture: any\n' >"$stage/debian/control"
depends=$(cd "$stage" && dpkg-shlibdeps -O root/usr/lib/waldo/* | sed 's/^shlibs:Depends=//')

cat >"$root/DEBIAN/control" <<END
Package: waldo
Version: $version
Architecture: $arch
Maintainer: $maintainer
Installed-Size: $(find "$root/usr" -type f -printf '%s\n' | awk '{ kib += int($1 / 1024) + 1 } END { print kib }')
Depends: $depends, ca-certificates
Suggests: libnotify-bin, sudo
Section: utils
Priority: optional
Description: AI agent whose commands are confined, recorded and can be undone
 A sandboxed brain talks to a language model and plans. A broker with no
 network runs its commands in a kernel sandbox, asks before anything risky,
 and can take back what any command did to files.
END
(cd "$root" && find usr -type f | sort | xargs md5sum >DEBIAN/md5sums)
chmod -R u=rwX,go=rX,g-s "$root"
find "$root" -exec touch --no-dereference --date="@$SOURCE_DATE_EPOCH" {} +
dpkg-deb --root-owner-group -Zxz --build "$root" "$out/waldo_${version}_$arch.deb" >/dev/null

{ git ls-files -z 2>/dev/null || find . -path ./build -prune -o -type f -printf '%P\0'; } | sort -z |
	tar --create --null --files-from=- --transform="s,^,waldo-$version/," --format=gnu --mode=u=rwX,go=rX \
		--owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" | gzip -9n >"$out/waldo-$version.tar.gz"

cd "$out"
sha256sum "waldo_${version}_$arch.deb" "waldo-$version.tar.gz" | tee SHA256SUMS
