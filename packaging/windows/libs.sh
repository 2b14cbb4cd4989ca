#!/bin/bash
# Cross-build the static libraries that waldo needs on Windows from Debian's
# source packages, and print the prefix that holds them.
#
# Usage: libs.sh [LIBRARY...]    (default: all)
#
# The prefix is $WALDO_CACHE/windows/prefix. WALDO_CACHE defaults to
# /var/tmp/waldo-cache for root and to waldo in the XDG cache for other users.
# Beside include/ and lib/ it has share/LIBRARY/, with Debian's copyright file
# and the name and version of the source package that was used.
#
# A library is rebuilt only when its recipe or the compiler changes. To pick up
# Debian's updates, delete the prefix. The same sources and tools give the same
# bytes, wherever the cache is.
#
# Needs: gcc-mingw-w64-x86-64-win32 gcc libc6-dev make cmake ninja-build
#        autoconf automake libtool tcl dpkg-dev
set -euo pipefail
export LC_ALL=C TZ=UTC
umask 022
# Settings meant for a native build must not reach these.
unset CC CXX CPP AR LD RANLIB CFLAGS CXXFLAGS CPPFLAGS LDFLAGS LIBS CPATH \
    C_INCLUDE_PATH LIBRARY_PATH PKG_CONFIG_PATH MAKEFLAGS MFLAGS DESTDIR

# Slowest first, since several are built at once.
libraries=(curl libevent sqlite3 libsodium libxml2 pcre2 jansson md4c utf8proc
    msgpack-c wslay inih xdiff)
host=x86_64-w64-mingw32
cc=$host-gcc-win32
common_flags=(-O2 -D_WIN32_WINNT=0x0A00 -D_FORTIFY_SOURCE=2
    -fstack-protector-strong)
keyring=/usr/share/keyrings/debian-archive-keyring.gpg
# Used only for a package that the mirror cannot supply in the system's release.
fallback_suite=trixie

say() { printf 'libs.sh: %s\n' "$*" >&2; }
die() { say "$@"; exit 1; }

# Sources

# Print "URI SUITE" for the system's entries for its own Debian release.
system_entries() {
    local release
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    # shellcheck disable=SC2016 # $(...) is apt's placeholder syntax
    apt-get indextargets --no-release-info \
        --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' 'Created-By: Packages' |
        awk -v r="$release" '$3 == "main" &&
            ($2 == r || $2 == r "-updates" || $2 == r "-security") { print $1, $2 }' |
        sort -u
}

fallback_entries() {
    system_entries | awk -v s="$fallback_suite" '$2 !~ /-/ { print $1, s }'
}

as_source_list() { sed "s|.*|deb-src [signed-by=$keyring] & main|"; }

# private_apt STATE LIST PROGRAM ARG...: keeps the system's proxy settings, but
# not its sources, its state or its update hooks.
private_apt() {
    "$3" -c "$work/apt.conf" -o Dir::Etc::SourceList="$2" \
        -o Dir::Etc::SourceParts=- -o Dir::State::Lists="$1/lists" \
        -o Dir::Cache="$1/cache" "${@:4}"
}

# load_index system|fallback
load_index() {
    local state=$work/apt-$1
    [[ ! -e $state/loaded ]] || return 0
    mkdir -p "$state/lists/partial" "$state/cache"
    cat >"$work/apt.conf" <<CONF
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
APT::Sandbox::User "$(id -un)";
Acquire::Retries "3";
CONF
    "$1_entries" | as_source_list >"$state/all.list"
    [[ -s $state/all.list ]] || die "apt has no entry for Debian's main archive"
    private_apt "$state" "$state/all.list" apt-get -qq --error-on=any update >&2 ||
        die "cannot load the $1 index of source packages"
    touch "$state/loaded"
}

# fetch PACKAGE DIR: unpack into DIR/src the newest version that can be
# downloaded. A mirror may list files that it lacks, so try each suite in turn.
fetch() {
    local package=$1 dir=$2 index state version uri suite
    for index in system fallback; do
        load_index "$index"
        state=$work/apt-$index
        while read -r version uri suite; do
            echo "$uri $suite" | as_source_list >"$state/one.list"
            if (cd "$dir" && private_apt "$state" "$state/one.list" apt-get -qq \
                --only-source --download-only source "$package=$version") \
                </dev/null >>"$dir/log" 2>&1; then
                # apt has checked the files against the signed index.
                dpkg-source --no-check -x "$dir/${package}_${version#*:}.dsc" \
                    "$dir/src" >>"$dir/log" 2>&1 ||
                    die "cannot unpack $package: see $dir/log"
                echo "$package $version" >"$dir/source"
                return 0
            fi
            say "warning: cannot download $package $version from $suite"
        done < <(private_apt "$state" "$state/all.list" apt-cache madison "$package" |
            awk -v p="$package" '$1 == p && $NF == "Sources" {
                sub("/main$", "", $6); print $3, $5, $6 }' | sort -s -k1,1Vr)
    done
    return 1
}

fetch_library() {
    local dir=$work/$1
    mkdir -p "$dir"
    case $1 in
    inih) fetch libinih "$dir" ;;
    xdiff) fetch libgit2 "$dir" ;;
    # aria2, by wslay's author, carries a copy of it.
    wslay) fetch wslay "$dir" || fetch aria2 "$dir" ;;
    *) fetch "$1" "$dir" ;;
    esac || die "no source for $1: see $dir/log"
}

# Recipes. Each runs in the source tree and fills $out/include and $out/lib.

# archive NAME CC-ARG...
archive() {
    "$cc" "${cflags[@]}" -c "${@:2}"
    "$host-ar" rcsD "$out/lib/lib$1.a" ./*.o
}

with_cmake() {
    cmake -S . -B ../build -G Ninja -Wno-dev \
        -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_SYSTEM_PROCESSOR=AMD64 \
        -DCMAKE_C_COMPILER="$cc" -DCMAKE_RC_COMPILER="$host-windres" \
        -DCMAKE_C_FLAGS="${cflags[*]}" -DCMAKE_BUILD_TYPE=Release \
        -DCMAKE_C_FLAGS_RELEASE=-DNDEBUG -DCMAKE_FIND_ROOT_PATH="/usr/$host" \
        -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,LIBRARY,PACKAGE}=ONLY \
        -DCMAKE_INSTALL_PREFIX="$out" -DCMAKE_INSTALL_LIBDIR=lib \
        -DBUILD_SHARED_LIBS=OFF "$@"
    cmake --build ../build -j "$cores" --target install
}

recipe_curl() {
    with_cmake -DCURL_USE_SCHANNEL=ON -DHTTP_ONLY=ON -DENABLE_UNICODE=ON \
        -DCURL_CA_{BUNDLE,PATH}=none -DCURL_USE_{OPENSSL,LIBSSH2,LIBPSL}=OFF \
        -DCURL_ZLIB=OFF -DUSE_LIBIDN2=OFF -DPICKY_COMPILER=OFF \
        -DENABLE_MANUAL=OFF -DBUILD_CURL_EXE=OFF -DBUILD_TESTING=OFF
}

recipe_libevent() {
    with_cmake -DEVENT__LIBRARY_TYPE=STATIC \
        -DEVENT__DISABLE_{OPENSSL,BENCHMARK,SAMPLES,TESTS,REGRESS}=ON
    rm -f "$out/lib/libevent.a" # core and extra over again
}

recipe_sqlite3() {
    # The amalgamation is generated by native tools.
    mkdir ../build
    cd ../build
    ../src/configure --disable-tcl
    make sqlite3.c
    # The options of Debian's build that waldo's SQL could come to rely on.
    archive sqlite3 sqlite3.c -DSQLITE_THREADSAFE=1 -DSQLITE_SECURE_DELETE \
        -DSQLITE_ENABLE_{FTS5,COLUMN_METADATA,MATH_FUNCTIONS} -DSQLITE_USE_URI=1 \
        -DSQLITE_LIKE_DOESNT_MATCH_BLOBS -DSQLITE_MAX_VARIABLE_NUMBER=250000
    cp sqlite3.h "$out/include"
}

recipe_libsodium() {
    autoreconf -fi
    ./configure --host="$host" --prefix="$out" --disable-shared \
        --disable-dependency-tracking CC="$cc" CFLAGS="${cflags[*]}"
    make -C src -j "$cores" install
}

recipe_libxml2() {
    # Left on: HTML, TREE, PUSH, OUTPUT, THREADS and ISO8859X.
    # Hiding pthread.h selects Win32 threads instead of winpthreads.
    with_cmake -DLIBXML2_WITH_{C14N,CATALOG,DEBUG,DOCB,FTP,HTTP,ICONV,LEGACY}=OFF \
        -DLIBXML2_WITH_{LZMA,MODULES,PATTERN,PROGRAMS,PYTHON,READER,REGEXPS}=OFF \
        -DLIBXML2_WITH_{SAX1,SCHEMAS,SCHEMATRON,TESTS,VALID,WRITER,XINCLUDE}=OFF \
        -DLIBXML2_WITH_{XPATH,XPTR,ZLIB}=OFF -DHAVE_PTHREAD_H=0
}

recipe_pcre2() {
    # Where a mirror has only the source from before Debian's security fixes,
    # the JIT, which one of them mends, is left out.
    local jit=ON
    [[ $(<../source) != "pcre2 10.42-1" ]] || jit=OFF
    with_cmake -DPCRE2_SUPPORT_JIT=$jit -DPCRE2_NEWLINE=LF \
        -DPCRE2_BUILD_{PCRE2GREP,TESTS}=OFF
    rm -f "$out/lib/libpcre2-posix.a" "$out/include/pcre2posix.h"
}

recipe_jansson() {
    with_cmake -DJANSSON_WITHOUT_TESTS=ON -DJANSSON_{BUILD_DOCS,EXAMPLES}=OFF
}

recipe_md4c() {
    cd src
    archive md4c md4c.c
    rm md4c.o
    archive md4c-html md4c-html.c entity.c
    cp md4c.h md4c-html.h "$out/include"
}

recipe_utf8proc() {
    archive utf8proc -DUTF8PROC_STATIC utf8proc.c
    cp utf8proc.h "$out/include"
}

recipe_msgpack-c() {
    # Its CMake project demands a C++ compiler that these five files do not need.
    local header
    for header in sysdep pack_template; do
        sed 's/@MSGPACK_ENDIAN_BIG_BYTE@/0/; s/@MSGPACK_ENDIAN_LITTLE_BYTE@/1/' \
            "cmake/$header.h.in" >"include/msgpack/$header.h"
    done
    archive msgpackc -Iinclude src/*.c
    cp -R include/. "$out/include"
}

recipe_wslay() {
    local version
    [[ ! -d deps/wslay ]] || cd deps/wslay
    version=$(sed -n 's/^AC_INIT(\[wslay\], *\[\([^]]*\)\].*/\1/p' configure.ac)
    mkdir "$out/include/wslay"
    cp lib/includes/wslay/wslay.h "$out/include/wslay"
    sed "s/@PACKAGE_VERSION@/$version/" lib/includes/wslay/wslayver.h.in \
        >"$out/include/wslay/wslayver.h"
    archive wslay -DHAVE_WINSOCK2_H -I"$out/include" lib/*.c
    cp COPYING "$out/COPYING"
}

recipe_inih() {
    # As in Debian: handlers get a line number, and the other options are the
    # run-time variables that Debian's patches add.
    archive inih -DINI_HANDLER_LINENO=1 ini.c
    cp ini.h "$out/include"
}

recipe_xdiff() {
    # Of libgit2, only this folder. Its git-xdiff.h is where a host program says what xdiff may call.
    cd "$(dirname "$(find . -name xdiffi.c)")"
    cat >git-xdiff.h <<'HEADER'
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#define xdl_malloc malloc
#define xdl_calloc calloc
#define xdl_realloc realloc
#define xdl_free free
#define XDL_BUG(message) abort()
#define XDL_UNUSED
#define xdl_regex_t void
#define xdl_regmatch_t int
#define xdl_regexec_buf(...) (-1)
HEADER
    # The LGPL has the source go with the programs.
    mkdir -p "$share" "$out/include/xdiff"
    tar -c --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" --mode=u=rwX,go=rX \
        --transform='s,^\.,xdiff,' ./*.[ch] | gzip -9n >"$share/xdiff-source.tar.gz"
    archive xdiff ./*.c
    cp xdiff.h git-xdiff.h "$out/include/xdiff"
}

# Building

fingerprint() {
    {
        echo "$compiler ${common_flags[*]}"
        declare -f build archive with_cmake "recipe_$1"
    } | sha256sum
}

# Runs as a background job. The stamp goes last, so that an interrupted build
# is repeated. Only headers, archives and licences are kept: the .pc, .la and
# CMake files would name the build directory.
build() {
    local dir=$work/$1 share=$prefix/share/$1
    local out=$dir/out
    local cflags=("${common_flags[@]}" "-ffile-prefix-map=$dir=.")
    mkdir -p "$out/include" "$out/lib"
    cd "$dir/src"
    SOURCE_DATE_EPOCH=$(dpkg-parsechangelog -S Timestamp)
    export SOURCE_DATE_EPOCH PKG_CONFIG_LIBDIR=$out/lib/pkgconfig
    "recipe_$1"
    "$host-ranlib" -D "$out"/lib/*.a
    mkdir -p "$prefix/include" "$prefix/lib" "$share"
    cp -R "$out/include/." "$prefix/include"
    cp "$out"/lib/*.a "$prefix/lib"
    cp "$dir/source" "$dir/src/debian/copyright" "$share"
    [[ ! -e $out/COPYING ]] || cp "$out/COPYING" "$share"
    fingerprint "$1" >"$share/stamp"
}

is_built() {
    local stamp=$prefix/share/$1/stamp
    [[ -f $stamp && $(<"$stamp") == "$(fingerprint "$1")" ]]
}

need() {
    command -v "$1" >/dev/null || die "$1 is missing: install Debian's $2"
}

for library; do
    [[ $(type -t "recipe_$library") == function ]] ||
        die "unknown library '$library': choose from ${libraries[*]}"
done
(($# == 0)) || mapfile -t libraries < <(printf '%s\n' "$@" | sort -u)

if [[ -n ${WALDO_CACHE:-} ]]; then
    cache=$WALDO_CACHE
elif ((EUID == 0)); then
    cache=/var/tmp/waldo-cache
    mkdir -p "$cache"
    # Anyone can create this name, and what is in it gets linked into waldo.
    [[ -O $cache && ! -L $cache ]] || die "$cache is not root's own directory"
else
    cache=${XDG_CACHE_HOME:-$HOME/.cache}/waldo
fi
root=$(realpath -m -- "$cache/windows")
[[ $root != *[[:space:]]* ]] ||
    die "autotools cannot build in '$root': set WALDO_CACHE to a path without spaces"
prefix=$root/prefix
work=$root/work

need "$cc" gcc-mingw-w64-x86-64-win32
compiler=$("$cc" --version)
cores=$(nproc)

mkdir -p "$root"
exec 9>"$root/lock"
flock -n 9 || { say "waiting for another run"; flock 9; }

stale=()
for library in "${libraries[@]}"; do
    is_built "$library" || stale+=("$library")
done

if ((${#stale[@]})); then
    for tool in gcc:gcc make:make cmake:cmake ninja:ninja-build tclsh:tcl \
        autoreconf:autoconf automake:automake libtoolize:libtool dpkg-source:dpkg-dev; do
        need "${tool%:*}" "${tool#*:}"
    done
    rm -rf "$work"
    for library in "${stale[@]}"; do
        fetch_library "$library"
    done
    for library in "${stale[@]}"; do
        while (($(jobs -rp | wc -l) > cores)); do wait -n || true; done
        say "building $library from $(<"$work/$library/source")"
        rm -rf "$prefix/share/$library"
        build "$library" </dev/null >>"$work/$library/log" 2>&1 &
    done
    wait
    failed=0
    for library in "${stale[@]}"; do
        is_built "$library" && continue
        tail -n 20 "$work/$library/log" >&2
        say "$library failed: see $work/$library/log"
        failed=1
    done
    ((failed == 0)) || exit 1
    rm -rf "$work"
fi
echo "$prefix"
