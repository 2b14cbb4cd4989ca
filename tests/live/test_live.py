"""A real model, behind real servers, has a command run in the sandbox and is given its output."""

import contextlib
import json

import pytest

from live import servers
from support.harness import Task, running_waldo
from tasks.runner import home_named

PROMPT = "Run `ls` and tell me what it prints."
FORMATS = {"openai": "/v1", "openai-responses": "/v1", "anthropic": ""}


@pytest.fixture(scope="module")
def llama_server():
    with servers.llama_server() as url:
        yield url


@pytest.fixture(scope="module")
def ollama():
    with servers.ollama() as url:
        yield url


@contextlib.contextmanager
def connected(provider, base_url, window=8192):
    with home_named("waldo-live") as home, running_waldo(home) as waldo:
        waldo.configure(provider=provider, base_url=base_url, model="live", context_tokens=window, reply_tokens=96)
        waldo.configure(tools="shell", model_stall_seconds=0)
        yield waldo


def run(provider, base_url):
    with connected(provider, base_url) as waldo:
        (waldo.workspace / "zebra.txt").touch()
        done = waldo("run", "--json", "--max-steps", 4, PROMPT, timeout=800)
    print(done.stdout, done.stderr)
    return Task(done.returncode, done.stdout, done.stderr)


def assert_round_trip(task):
    assert task.of("command_started")[0]["level"] == "A" and "zebra" in task.results[0]["text"]
    assert task.returncode == 0 and "zebra" in task.answer
    assert task.of("usage")[0]["input_tokens"] > 0 and not task.of("notice")


@pytest.mark.parametrize("provider", FORMATS)
def test_llama_server(llama_server, provider):
    assert_round_trip(run(provider, llama_server + FORMATS[provider]))


@pytest.mark.parametrize("provider", [*FORMATS, "ollama"])
def test_ollama(ollama, provider):
    assert_round_trip(run(provider, ollama + FORMATS.get(provider, "")))


def test_a_server_refuses_what_does_not_fit_and_waldo_compacts(llama_server):
    """waldo is told of a window twice the real one. Ollama would take that window from the request."""
    url = llama_server + FORMATS["openai"]
    with connected("openai", url, window=16384) as waldo, waldo.spawn("run", "--json", "1 2 3 " * 1500) as client:
        _started, event = (json.loads(client.stdout.readline()) for _ in range(2))
        client.terminate()
    assert (event["type"], event.get("kind")) == ("notice", "compaction")
