#!/bin/bash
# Starts waldo on a model that is configured, else on a local Ollama or llama.cpp, else on the scripted tour.
# Usage: [PROMPT=task] run.sh PATH-OF-WALDO
set -eu

waldo=$1

say() {
	echo "$*" >&2
}

# Prints the body of a successful GET of $2 from $1, which is host:port. Bash does it, so no curl is needed.
get() {
	local reply
	# shellcheck disable=SC2016
	reply=$(timeout 2 bash -c 'exec 3<>"/dev/tcp/${1%:*}/${1##*:}" &&
		printf "GET %s HTTP/1.0\r\nHost: %s\r\n\r\n" "$2" "$1" >&3 && cat <&3' - "$1" "$2" 2>/dev/null) || true
	[[ $reply == HTTP/1.[01]\ 200* ]] && echo "${reply#*$'\r\n\r\n'}"
}

# Prints the first value of the JSON member $1 that does not name an embedding model.
first_model() {
	grep -oE "\"$1\": *\"[^\"]+\"" | cut -d'"' -f4 | grep -viE 'embed' | head -n 1
}

find_ollama() {
	local address=${OLLAMA_HOST:-127.0.0.1} model
	address=${address#http://}
	address=${address%/}
	[[ $address == *:* ]] || address+=:11434
	address=${address/#0.0.0.0:/127.0.0.1:}
	model=$(get "$address" /api/tags | first_model name)
	[[ $model ]] && export WALDO_PROVIDER=ollama WALDO_BASE_URL=http://$address WALDO_MODEL=${WALDO_MODEL:-$model}
}

find_llama_cpp() {
	local address=127.0.0.1:${LLAMA_ARG_PORT:-8080} model
	model=$(get "$address" /v1/models | first_model id)
	[[ $model ]] && export WALDO_BASE_URL=http://$address/v1 WALDO_MODEL=${WALDO_MODEL:-$model}
}

"$waldo" config get provider >/dev/null # stops here, with the reason, if the settings are broken

if "$waldo" setup --check 2>/dev/null; then
	say "Using the model that your settings or keys choose."
elif find_ollama || find_llama_cpp; then
	say "Using ${WALDO_MODEL@Q} at $WALDO_BASE_URL."
else
	say "No model was found, so this is a scripted tour. \`$waldo setup\` connects one."
	WALDO_PROVIDER=mock exec "$waldo" run --no-stdin "Show me around."
fi

if [[ ${PROMPT:-} ]]; then
	exec "$waldo" run --no-stdin -- "$PROMPT"
elif [[ -t 0 ]]; then
	exec "$waldo"
fi
"$waldo" start
say "There is no terminal to talk on. Give a task with: make run PROMPT='count the lines of C here'"
