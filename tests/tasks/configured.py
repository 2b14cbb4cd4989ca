"""Prints, as JSON, the caller's model settings and keys. They go on by pipe, so that no argv has them."""

import json
import os
import subprocess
import sys

KEYS = [f"{name}_API_KEY" for name in ("ANTHROPIC", "OPENAI", "GEMINI", "GOOGLE", "OPENROUTER", "OLLAMA")]
SETTINGS = ("provider", "base_url", "model", "key_variable", "context_tokens", "reply_tokens", "reasoning")
PROXIES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
TRUST = ("SSL_CERT_FILE", "CURL_CA_BUNDLE")


def configured(waldo):
    """The environment that chooses the same model in another home; empty if there is none."""
    env = {}
    for name in SETTINGS:
        got = subprocess.run([waldo, "config", "get", name], stdout=subprocess.PIPE, text=True)
        if got.returncode:
            sys.exit(got.returncode)
        if got.stdout.strip() not in ("", "0"):
            env[f"WALDO_{name.upper()}"] = got.stdout.strip()
    env |= {name: os.environ[name] for name in (*KEYS, env.get("WALDO_KEY_VARIABLE", "")) if os.environ.get(name)}
    if not env.keys() & {*KEYS, "WALDO_PROVIDER", "WALDO_BASE_URL"}:
        return {}
    return env | {name: value for name, value in os.environ.items() if name.lower() in PROXIES or name in TRUST}


if __name__ == "__main__":
    json.dump(configured(sys.argv[1]), sys.stdout)
