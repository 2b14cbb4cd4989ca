#!/usr/bin/env bash
# Fetch what the live tests need into a cache folder, and print that folder.
#
#   bin/llama-server, bin/ollama   conda-forge's CPU builds
#   model.gguf, model.name         a small instruct model, and its Hugging Face repository
#   chat.jinja, Modelfile          tool-calling templates for llama-server and for Ollama
#
# All of it is world-readable, because tests run unprivileged. WALDO_CACHE moves
# the cache. Delete model.gguf to choose the model afresh.
set -euo pipefail
umask 022

here=$(cd "$(dirname "$0")" && pwd)
hub=https://huggingface.co
work=
server=

say() { echo "live setup: $*" >&2; }
die() { say "$@"; exit 1; }
need() { command -v "$1" >/dev/null || die "$1 is needed; install it and run this again"; }

cleanup() {
	if [[ $server ]]; then
		kill "$server" 2>/dev/null || true
		wait "$server" 2>/dev/null || true
	fi
	[[ -z $work ]] || rm -rf "$work"
}

install_servers() {
	need micromamba
	say "installing llama.cpp and ollama from conda-forge"
	rm -rf "${dir:?}/bin" "$dir/env"
	# One prefix each: in a shared one, Ollama loads llama.cpp's libggml and crashes.
	local create=(micromamba create -q -y --override-channels -c conda-forge)
	"${create[@]}" -p "$dir/env/llama" 'llama.cpp>=9222=cpu*' >&2
	"${create[@]}" -p "$dir/env/ollama" 'ollama>=0.24=cpu*' >&2
	chmod -R a+rX "$dir/env"
	# Made last, so that an interrupted install does not pass for a whole one.
	mkdir "$dir/bin"
	ln -s ../env/llama/bin/llama-server ../env/ollama/bin/ollama "$dir/bin/"
}

# fetch REPO FILE DEST. Returns 1 if the hub does not offer the file. Any other
# failure is fatal, or a passing network fault would cache a weaker model.
fetch() {
	local status
	status=$(curl -sSL --retry 3 --connect-timeout 30 --speed-limit 1 --speed-time 300 \
		-w '%{http_code}' -o "$3" "$hub/$1/resolve/main/$2") || die "cannot download $1/$2"
	case $status in
	200) ;;
	401 | 403 | 404) say "$1/$2 is not available (HTTP $status)"; return 1 ;;
	*) die "cannot download $1/$2 (HTTP $status)" ;;
	esac
}

fetch_gguf() {
	fetch "$1" "$2" "$work/model.gguf" && echo "$1" >"$work/model.name"
}

# The llama.cpp package has no converter, so Ollama's importer does the job.
convert_smollm() {
	local repo=HuggingFaceTB/SmolLM2-135M-Instruct file host='' blob try
	say "downloading and converting $repo"
	mkdir "$work/source"
	for file in config.json generation_config.json special_tokens_map.json \
		tokenizer.json tokenizer_config.json model.safetensors; do
		fetch "$repo" "$file" "$work/source/$file" || die "no model is available"
	done

	local ollama=(env HOME="$work" OLLAMA_MODELS="$work/models" OLLAMA_NO_CLOUD=1)
	: >"$work/log"
	"${ollama[@]}" OLLAMA_HOST=127.0.0.1:0 "$dir/bin/ollama" serve >>"$work/log" 2>&1 9>&- &
	server=$!
	for ((try = 0; try < 300; try++)); do
		host=$(sed -n 's/.*Listening on \(127\.0\.0\.1:[0-9]*\).*/\1/p' "$work/log")
		if [[ $host ]] || ! kill -0 "$server" 2>/dev/null; then break; fi
		sleep 0.1
	done
	[[ $host ]] || die "ollama did not start: $(tail "$work/log")"
	ollama+=(OLLAMA_HOST="$host" "$dir/bin/ollama")

	echo 'FROM ./source' >"$work/Modelfile"
	"${ollama[@]}" create converted -f "$work/Modelfile" >"$work/out" 2>&1 ||
		die "conversion failed: $(tail -n 3 "$work/out")"
	blob=$("${ollama[@]}" show --modelfile converted | sed -n 's/^FROM //p')
	# The importer does not recognise this pre-tokenizer and records "default".
	"$dir/env/llama/bin/llama-quantize" --override-kv tokenizer.ggml.pre=str:smollm \
		"$blob" "$work/model.gguf" Q8_0 >"$work/out" 2>&1 ||
		die "quantisation failed: $(tail -n 3 "$work/out")"
	echo "$repo" >"$work/model.name"
}

install_model() {
	need curl
	work=$dir/work
	rm -rf "$work"
	mkdir "$work"
	fetch_gguf Qwen/Qwen3-0.6B-GGUF Qwen3-0.6B-Q8_0.gguf ||
		fetch_gguf Qwen/Qwen2.5-0.5B-Instruct-GGUF qwen2.5-0.5b-instruct-q8_0.gguf ||
		convert_smollm
	[[ $(head -c 4 "$work/model.gguf") == GGUF ]] || die "the model is not a GGUF file"
	mv "$work/model.name" "$work/model.gguf" "$dir/"
}

have_servers() { [[ -x $dir/bin/llama-server && -x $dir/bin/ollama ]]; }
have_model() { [[ -s $dir/model.gguf ]]; }
have_templates() { cmp -s "$here/chat.jinja" "$dir/chat.jinja" && cmp -s "$here/Modelfile" "$dir/Modelfile"; }

if ((EUID == 0)); then
	cache=${WALDO_CACHE:-/var/tmp/waldo-cache}
else
	cache=${WALDO_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/waldo}
fi
[[ $cache == /* ]] || cache=$PWD/$cache
dir=$cache/live

# Anyone can make a folder in /var/tmp first, and programs are run from this one.
for folder in "$cache" "$dir"; do
	mkdir -p "$folder"
	[[ $(stat -c %u "$folder") =~ ^(0|$EUID)$ ]] ||
		die "$folder belongs to another user; set WALDO_CACHE to a folder of your own"
done

if ! { have_servers && have_model && have_templates; }; then
	exec 9>"$dir/lock"
	flock 9
	trap cleanup EXIT
	have_servers || install_servers
	have_model || install_model
	install -m 644 "$here/chat.jinja" "$here/Modelfile" "$dir/"
fi
echo "$dir"
