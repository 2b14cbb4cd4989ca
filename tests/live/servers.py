"""The model of setup.sh behind each real server. Each gives its URL, and has the model as "live"."""

import contextlib
import os
import socket
import subprocess
import tempfile
import urllib.request
from pathlib import Path

from support.harness import wait_for

LIVE = Path(os.environ["WALDO_TEST_LIVE"])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def serving(argv, health, env, log=None):
    def answers():
        assert process.poll() is None, f"{argv[0]} exited"
        with contextlib.suppress(OSError):
            return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(health).status == 200

    with subprocess.Popen(argv, env=env, stdout=log, stderr=log) as process:
        try:
            wait_for(answers, timeout=120)
            yield
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(10)
            process.kill()  # llama-server would first finish reading a prompt


@contextlib.contextmanager
def llama_server():
    port = free_port()
    options = f"--host 127.0.0.1 --port {port} --alias live --jinja --reasoning off -t 1 -c 8192 -np 1 --temp 0".split()
    argv = [LIVE / "bin/llama-server", "-m", LIVE / "model.gguf", "--chat-template-file", LIVE / "chat.jinja", *options]
    with tempfile.TemporaryDirectory() as home, serving(argv, f"http://127.0.0.1:{port}/health", {"HOME": home}):
        yield f"http://127.0.0.1:{port}"


@contextlib.contextmanager
def ollama(log=None):
    host = f"127.0.0.1:{free_port()}"
    with tempfile.TemporaryDirectory() as home:
        env = {
            "HOME": home,
            "PATH": "/usr/bin:/bin",
            "OLLAMA_HOST": host,
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_CONTEXT_LENGTH": "8192",
            "OLLAMA_FLASH_ATTENTION": "0",
        }
        with serving([LIVE / "bin/ollama", "serve"], f"http://{host}/", env, log):
            create = [LIVE / "bin/ollama", "create", "live", "-f", LIVE / "Modelfile"]
            subprocess.run(create, env=env, check=True, stdout=log, stderr=log)
            yield f"http://{host}"
