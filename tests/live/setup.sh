#!/usr/bin/env bash
# Fetch what the live tests need into a cache folder, and print that folder.
#
#   bin/llama-server, bin/ollama   conda-forge's CPU builds
#   model.gguf, model.name         a small instruct model, and its Hugging Face repository
#   chat.jinja, Modelfile          its chat template, for llama-server and for Ollama
#
# All of it is world-readable, because tests run unprivileged. WALDO_CACHE moves
# the cache. Delete model.gguf to fetch the model afresh.
set -euo pipefail
umask 022

here=$(cd "$(dirname "$0")" && pwd)
repo=HuggingFaceTB/SmolLM3-3B
work=

say() { echo "live setup: $*" >&2; }
die() { say "$@"; exit 1; }
need() { command -v "$1" >/dev/null || die "$1 is needed; install it and run this again"; }

cleanup() { [[ -z $work ]] || rm -rf "$work"; }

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

fetch() {
	curl -fsSL --retry 3 --connect-timeout 30 --speed-limit 1 --speed-time 300 \
		-o "$work/$1" "https://huggingface.co/$repo/resolve/main/$1" || die "cannot download $repo/$1"
}

install_model() {
	local file
	need curl
	say "downloading and converting $repo, which takes 16 GB for a while"
	work=$dir/work
	rm -rf "$work" "$dir/model.name"
	mkdir "$work"
	for file in config.json tokenizer.json tokenizer_config.json chat_template.jinja \
		model-0000{1,2}-of-00002.safetensors; do
		fetch "$file"
	done
	python3 -m venv "$work/python"
	"$work/python/bin/pip" -q install gguf==0.19.0 >&2
	"$work/python/bin/python" "$here/convert.py" "$work" "$work/whole.gguf"
	"$dir/env/llama/bin/llama-quantize" "$work/whole.gguf" "$work/model.gguf" Q8_0 >"$work/out" 2>&1 ||
		die "quantisation failed: $(tail -n 3 "$work/out")"
	# The template expects a past call in the message's text, and llama-server learns the format from `tool_calls`.
	sed "/{% generation %}/,/{% endgeneration %}/{/{% generation %}/r $here/calls.jinja
		d}" "$work/chat_template.jinja" >"$dir/chat.jinja"
	mv "$work/model.gguf" "$dir/"
	echo "$repo" >"$dir/model.name"
}

have_servers() { [[ -x $dir/bin/llama-server && -x $dir/bin/ollama ]]; }
have_model() { [[ -s $dir/model.gguf ]] && grep -qsx "$repo" "$dir/model.name"; }
have_modelfile() { cmp -s "$here/Modelfile" "$dir/Modelfile"; }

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

if ! { have_servers && have_model && have_modelfile; }; then
	exec 9>"$dir/lock"
	flock 9
	trap cleanup EXIT
	have_servers || install_servers
	have_model || install_model
	install -m 644 "$here/Modelfile" "$dir/"
fi
echo "$dir"
