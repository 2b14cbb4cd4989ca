#!/bin/sh
# Installs the providers' official SDKs, and TypeScript to check requests against their types.
set -eu

packages="openai@7.79.0 @anthropic-ai/sdk@1.25.0 @google/genai@2.32.0 ollama@0.6.4 typescript@5.9 @types/node@20"
dir=$WALDO_CACHE/sdks

mkdir -p "$dir"
# shellcheck disable=SC2086
npm install --prefix "$dir" --loglevel error --no-audit --no-fund --ignore-scripts $packages
