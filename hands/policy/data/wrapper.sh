#!/bin/sh
# waldo puts this ahead of cargo, go and pnpm. Each of them records where its cache is in what it builds, so with only
# the private cache, it and the user's own would keep undoing each other's work. It runs confined, like any command.

tool=${0##*/}
others=${PATH#*"${0%/*}":}
real=$(PATH=$others && command -v "$tool") || exit 127

# A version manager's shim may look along PATH again.
[ "${#WALDO_WRAPPED}" -lt 4 ] || PATH=$others
export WALDO_WRAPPED="$WALDO_WRAPPED+"

# Whether the user's cache has all that this build needs. A dry run tells, since it is refused any write there.
go_has_all() {
	case $1 in build | install | run | test | vet) ;; *) return 1 ;; esac
	case " $* " in *@* | *" -C"*) return 1 ;; esac
	verb=$1
	shift
	GOMODCACHE=$WALDO_USERS_GOMODCACHE GOPROXY=off GONOPROXY=none "$real" "$verb" -n "$@"
}

run_go() {
	if [ "$GOMODCACHE" = "$WALDO_CACHES/go/pkg/mod" ] && [ -d "$WALDO_USERS_GOMODCACHE" ] &&
		go_has_all "$@" </dev/null >/dev/null 2>&1; then
		GOMODCACHE=$WALDO_USERS_GOMODCACHE
	fi
	# `go env -w` may have chosen another folder than the usual one.
	if [ "$1" = install ] && [ -z "$WALDO_USERS_GOBIN" ]; then
		case $GOBIN in "$HOME/go/bin") chosen=$(GOBIN='' "$real" env GOBIN) && GOBIN=${chosen:-$GOBIN} ;; esac
	fi
	exec "$real" "$@"
}

# Cargo has no dry run, but `cargo tree` needs the same crates, given the options that choose them.
cargo_has_all() {
	toolchain='' edges=normal,build valued=''
	case $1 in +*) toolchain=$1 && shift ;; esac
	case $1 in
	b | build | c | check | clippy | d | doc | r | run | rustc) ;;
	bench | nextest | t | test) edges=$edges,dev ;;
	*) return 1 ;;
	esac
	left=$#
	for word; do
		case $valued$word in
		--) break ;;
		-p | --package | -F | --features | --target | --manifest-path | --exclude | --config)
			set -- "$@" "$word" && valued=+
			;;
		+* | -[pF]* | --package=* | --features=* | --target=* | --manifest-path=* | --exclude=* | --config=* | \
			--workspace | --all-features | --no-default-features)
			set -- "$@" "$word" && valued=''
			;;
		--all) set -- "$@" --workspace ;;
		--all-targets | --test* | --bench* | --example*) edges=$edges,dev ;;
		esac
	done
	shift "$left"
	CARGO_HOME=$WALDO_USERS_CARGO_HOME "$real" ${toolchain:+"$toolchain"} tree --frozen --edges "$edges" "$@"
}

run_cargo() {
	if [ "$CARGO_HOME" = "$WALDO_CACHES/cargo" ] && [ -d "$WALDO_USERS_CARGO_HOME" ] &&
		cargo_has_all "$@" </dev/null >/dev/null 2>&1; then
		CARGO_HOME=$WALDO_USERS_CARGO_HOME
	fi
	exec "$real" "$@"
}

# Where the user's own pnpm would keep its store for this project.
pnpm_users_store() {
	store=$(unset npm_config_store_dir pnpm_config_store_dir && "$real" config get store-dir 2>/dev/null)
	case $store in
	/*) echo "$store" ;;
	\~/*) echo "$HOME${store#?}" ;;
	*)
		if [ "$(stat -c %d "$1")" = "$(stat -Lc %d "$HOME")" ]; then
			echo "${PNPM_HOME:-${XDG_DATA_HOME:-$HOME/.local/share}/pnpm}/store"
		else
			echo "$(stat -c %m "$1")/.pnpm-store"
		fi
		;;
	esac
}

# The store that $record names, less its version. The file is YAML, or in later versions JSON.
pnpm_recorded_store() {
	sed -nE "s/^ *\"?storeDir\"?: *[\"']?(.*)\/v[0-9]+[\"']?,?\$/\1/p" "$record" 2>/dev/null
}

pnpm_record_store() {
	escaped=$(printf %s "$1" | sed 's/[\\&|]/\\&/g')
	sed -i -E "s|^( *\"?storeDir\"?: *[\"']?).*(/v[0-9]+[\"']?,?)\$|\1$escaped\2|" "$record"
}

# The top of the pnpm workspace, or else the nearest package.
pnpm_project() {
	for manifest in pnpm-workspace.yaml package.json; do
		folder=$1
		while [ -n "$folder" ] && [ ! -e "$folder/$manifest" ]; do folder=${folder%/*}; done
		[ -z "$folder" ] || break
	done
	echo "${folder:-$1}"
}

# pnpm stops if node_modules names another store than its own. So that names the private one only while pnpm installs.
run_pnpm() {
	own=$WALDO_CACHES/pnpm start=$PWD installs='' previous=''
	export npm_config_store_dir="$own" pnpm_config_store_dir="$own"
	for word; do
		case $previous in -C | --dir) start=$(cd "$word" 2>/dev/null && pwd) ;; esac
		case $word in
		-- | run | exec | dlx | test | start) [ -n "$installs" ] || break ;;
		-g | --global) unset npm_config_store_dir pnpm_config_store_dir && exec "$real" "$@" ;;
		add | approve-builds | ci | dedupe | fetch | i | install | install-test | it | link | ln | patch-commit | \
			patch-remove | prune | rb | rebuild | remove | rm | un | uninstall | unlink | up | update | upgrade)
			installs=yes
			;;
		esac
		previous=$word
	done
	[ -n "$installs" ] || exec "$real" "$@"

	project=$(pnpm_project "${start:-$PWD}")
	record=$project/node_modules/.modules.yaml
	users=$(pnpm_recorded_store)
	[ -z "$users" ] || pnpm_record_store "$own"
	trap : HUP INT TERM
	"$real" "$@"
	status=$?
	if [ "$(pnpm_recorded_store)" = "$own" ]; then
		case $users in '' | "$own") users=$(pnpm_users_store "$project") ;; esac
		pnpm_record_store "$users"
	fi
	exit "$status"
}

case $tool in
cargo) run_cargo "$@" ;;
go) run_go "$@" ;;
pnpm) run_pnpm "$@" ;;
esac
