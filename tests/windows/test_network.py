"""The way to a model, and fetch. Every server here is the test's own, on loopback."""

import shutil
import ssl
import subprocess
from pathlib import Path

import pytest

from support.harness import call, wait_for
from support.model import Broken, Model, Server, read_head


@pytest.fixture(autouse=True)
def no_retries(waldo):
    waldo.configure(model_retries=0)


def identity(folder, name, subject="DNS:localhost"):
    """A server's context with a self-signed certificate, and the environment that trusts it."""
    pem, key = folder / f"{name}.pem", folder / f"{name}.key"
    options = f"-x509 -newkey rsa:2048 -nodes -subj /CN={name} -addext subjectAltName={subject}".split()
    subprocess.run(["openssl", "req", *options, "-out", pem, "-keyout", key], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem, key)
    return context, {"SSL_CERT_FILE": pem}


def by_name(model):
    return model.env() | {"WALDO_BASE_URL": model.base_url().replace("127.0.0.1", "localhost")}


class Page(Server):
    def __init__(self, body, charset="utf-8", tls=None):
        self.body, self.charset, self.tls = body, charset, tls
        super().__init__()
        self.url = f"http{'s' if tls else ''}://localhost:{self.port}/"

    def serve(self, peer, _):
        peer = self.tls.wrap_socket(peer, server_side=True) if self.tls else peer
        with peer, peer.makefile("rb") as source:
            read_head(source)
            head = f"Content-Type: text/plain; charset={self.charset}\r\nContent-Length: {len(self.body)}"
            peer.sendall(f"HTTP/1.1 200 OK\r\nConnection: close\r\n{head}\r\n\r\n".encode() + self.body)


def test_a_local_model_is_reached_through_the_relay_with_large_messages(waldo):
    prompt, answer = "é" * 60_000, "ü" * 100_000
    with Model(call("list"), answer) as model:
        task = waldo.run(env=model.env() | {"WALDO_CONTEXT_TOKENS": 1_000_000}, input=prompt)
        assert task.answer == answer and prompt in str(model.requests[0].json)
        assert len({request.connection for request in model.requests}) == 1


@pytest.fixture
def gateless(waldo, home):
    waldo.programs = shutil.copytree(waldo.programs, home / "bin", ignore=shutil.ignore_patterns("waldo-gate.exe"))
    return waldo


def test_without_the_relay_a_local_model_is_not_reached(gateless):
    with Model("done") as model:
        task = gateless.run(env=model.env())
        assert task.returncode == 1 and "waldo-gate" in task.stdout and not model.requests


@pytest.mark.wine_only("a name in /etc/hosts stands for a remote model")
def test_the_brain_connects_to_any_other_model_by_itself(gateless):
    lines = [line.partition("#")[0].split() for line in Path("/etc/hosts").read_text().splitlines()]
    aliases = [(words[0], name) for words in lines if words[:1] in (["127.0.0.1"], ["::1"]) for name in words[1:]]
    for address, name in aliases:
        if name.rpartition(".")[2] != "localhost":
            with Model("done", address=address) as model:
                env = model.env() | {"WALDO_BASE_URL": f"http://{name}:{model.port}/v1"}
                assert gateless.run(env=env).answer == "done"
            return
    pytest.skip("loopback has no other name here")


def test_a_model_that_is_not_running_is_named(waldo):
    with Model() as model:
        env = model.env()
    task = waldo.run(env=env)
    assert task.returncode == 1 and str(model.port) in task.of("turn_ended")[0]["reason"]


def test_a_cancelled_turn_closes_the_relayed_connection(waldo):
    with Model(Broken("stall")) as model:
        client = waldo.spawn("run", *waldo.flags, "do the task", env=model.env())
        wait_for(lambda: model.requests, 90)
        waldo("stop", check=True)
        assert client.finish().returncode != 0
        wait_for(lambda: model.abandoned)


def test_a_model_is_believed_only_with_its_authority_and_name(waldo, home):
    context, trust = identity(home, "own")
    misnamed, misnamed_trust = identity(home, "misnamed", "DNS:elsewhere.invalid")
    for served, trusted in [(context, {}), (context, misnamed_trust), (misnamed, misnamed_trust)]:
        with Model("done", tls=served) as model:
            assert waldo.run(env=by_name(model) | trusted).returncode == 1 and not model.requests
    with Model("done", tls=context) as model:
        assert waldo.run(env=by_name(model) | trust).answer == "done"


def test_fetch_believes_a_server_only_with_its_authority(waldo, home):
    context, trust = identity(home, "own")
    with Page(b"the page", tls=context) as page:
        steps = [call("fetch", url=page.url), "done"]
        flags = ["--allow-host", f"localhost:{page.port}"]
        assert "the page" not in waldo.play(*steps, flags=flags).results[0]["text"]
        assert "the page" in waldo.play(*steps, flags=flags, env=trust).results[0]["text"]


def test_fetch_converts_character_sets(waldo):
    texts = {"windows-1252": "café €", "iso-8859-2": "Łódź", "shift_jis": "日本語", "utf-16be": "é🙂", "koi8-r": "Мир"}
    with Page(b"") as page:
        bodies = iter(texts.items())
        serve = page.serve

        def serve_next(peer, number):
            page.charset, text = next(bodies)
            page.body = ("\ufeff" * ("utf" in page.charset) + text).encode(page.charset)
            serve(peer, number)

        page.serve = serve_next
        steps = [call("fetch", url=f"{page.url}{charset}") for charset in texts]
        task = waldo.play(*steps, "done", flags=["--allow-host", f"localhost:{page.port}"])
    assert [text in result["text"] for text, result in zip(texts.values(), task.results, strict=True)] == [True] * 5
