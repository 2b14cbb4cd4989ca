"""A real model, behind real servers, has a command run in the sandbox and is given its output."""

import contextlib
import json
import os
import socket
import subprocess
import urllib.request
from pathlib import Path

import pytest

from support.harness import Task, running_waldo, temporary_home, wait_for

LIVE = Path(os.environ["WALDO_TEST_LIVE"])
PROMPT = "Run the shell command: cat note.txt"  # worded like the examples in the chat templates
FORMATS = {"openai": "/v1", "openai-responses": "/v1", "anthropic": ""}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def serving(argv, health, env):
    def answers():
        assert process.poll() is None, f"{argv[0]} exited"
        with contextlib.suppress(OSError):
            return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(health).status == 200

    with subprocess.Popen(argv, env=env) as process:
        try:
            wait_for(answers, timeout=120)
            yield
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def llama_server(tmp_path_factory):
    port = free_port()
    options = f"--host 127.0.0.1 --port {port} --alias live --jinja -t 1 -c 8192 -np 1 --temp 0".split()
    argv = [LIVE / "bin/llama-server", "-m", LIVE / "model.gguf", "--chat-template-file", LIVE / "chat.jinja", *options]
    with serving(argv, f"http://127.0.0.1:{port}/health", {"HOME": str(tmp_path_factory.mktemp("llama"))}):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    host = f"127.0.0.1:{free_port()}"
    env = {
        "HOME": str(tmp_path_factory.mktemp("ollama")),
        "PATH": "/usr/bin:/bin",
        "OLLAMA_HOST": host,
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_CONTEXT_LENGTH": "8192",
    }
    with serving([LIVE / "bin/ollama", "serve"], f"http://{host}/", env):
        subprocess.run([LIVE / "bin/ollama", "create", "live", "-f", LIVE / "Modelfile"], env=env, check=True)
        yield f"http://{host}"


@contextlib.contextmanager
def connected(provider, base_url, window=8192):
    with temporary_home() as home, running_waldo(home) as waldo:
        waldo.configure(provider=provider, base_url=base_url, model="live", context_tokens=window, reply_tokens=96)
        yield waldo


def run(provider, base_url):
    with connected(provider, base_url) as waldo:
        (waldo.workspace / "note.txt").write_text("zebra\n")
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


@pytest.mark.parametrize(("server", "provider"), [("llama_server", "openai"), ("ollama", "ollama")])
def test_a_server_refuses_what_does_not_fit_and_waldo_compacts(request, server, provider):
    """waldo is told of a window twice the real one, so only the server can see the overflow."""
    url = request.getfixturevalue(server) + FORMATS.get(provider, "")
    with connected(provider, url, window=16384) as waldo, waldo.spawn("run", "--json", "1 2 3 " * 1500) as client:
        _started, event = (json.loads(client.stdout.readline()) for _ in range(2))
        client.terminate()
    assert (event["type"], event.get("kind")) == ("notice", "compaction")
