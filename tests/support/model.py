"""A scripted model on loopback. It speaks every wire format, chosen by the request's path, and records requests.

    with Model(call("shell", command="ls"), Error(503), "done") as model:
        task = model.run(waldo, "anthropic")
        model.requests[1].json

Each request takes the next step. A step is what Waldo.play takes (its dict may also have reasoning, usage, and a
stop of "cut" or "refused"), one of the classes below, or a function from the Request to a step. After the last
step, `then` is used for every request.
"""

import base64
import contextlib
import json
import socket
import struct
import threading
import time
from dataclasses import dataclass, field
from functools import cached_property

from support.harness import Task, script_step
from support.wires import WIRES, render

KEY = "test-key-0123456789"
PNG = base64.b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==")


@dataclass
class Request:
    path: str
    headers: dict  # names in lower case
    body: bytes
    connection: int  # numbered from 1
    time: float  # time.monotonic() once it had all arrived

    @cached_property
    def json(self):
        return json.loads(self.body)

    @property
    def text(self):
        return self.body.decode()

    @property
    def provider(self):
        return next((name for name, wire in WIRES.items() if wire[0] in self.path), None)


@dataclass
class Error:
    """A response with this status. The body is a message, a JSON value, or bytes."""

    status: int
    body: object = "scripted failure"
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    """A 200 response of exactly these pieces, each in a chunk of its own."""

    pieces: list


@dataclass
class Broken:
    """The first `share` of a step's bytes, or with None not even the head. Then, by `how`: "reset" the connection,
    "close" it, "end" the response as if it were whole, or "stall" until the client leaves."""

    how: str
    step: object = "never finished"
    share: float | None = 0.5


def chunked(pieces):
    encoded = (piece if isinstance(piece, bytes) else piece.encode() for piece in pieces)
    return b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in encoded if piece)


class Server:
    """Serves each connection to a loopback port on a thread of its own."""

    def __init__(self, address="127.0.0.1"):
        self.listener = socket.create_server((address, 0), family=socket.getaddrinfo(address, 0)[0][0], backlog=256)
        self.port = self.listener.getsockname()[1]
        self.peers = []
        threading.Thread(target=self.accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        with contextlib.suppress(OSError):
            self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        self.hang_up()

    def hang_up(self):
        for peer in self.peers:
            with contextlib.suppress(OSError):
                peer.shutdown(socket.SHUT_RDWR)

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                peer, _ = self.listener.accept()
                peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.peers.append(peer)
                threading.Thread(target=self.guarded, args=(peer, len(self.peers)), daemon=True).start()

    def guarded(self, peer, number):
        with contextlib.suppress(OSError), peer:
            self.serve(peer, number)


def read_head(source):
    """The words of the request line, and the headers."""
    words, headers = source.readline().decode().split(), {}
    while line := source.readline().decode().strip():
        name, _, value = line.partition(":")
        headers[name.lower()] = value.strip()
    return words, headers


class Model(Server):
    def __init__(self, *steps, then=None, tls=None, address="127.0.0.1", documents=None):
        """`tls` is a server's ssl.SSLContext. `documents` has what is not a reply, such as a listing, by its path with
        no query: a JSON value, bytes, an Error, or a function from the Request to one. Those take no step."""
        self.documents = documents or {}
        self.fetched = []
        self.steps = list(steps)
        self.then = then or Error(400, "the test's script has ended")
        self.tls = tls
        self.requests = []
        self.abandoned = 0  # stalled responses that the client gave up
        self.lock = threading.Lock()
        super().__init__(address)
        self.url = f"{'https' if tls else 'http'}://{f'[{address}]' if ':' in address else address}:{self.port}"

    def base_url(self, provider="openai"):
        return self.url + ("/v1" if provider.startswith("openai") else "")

    def env(self, provider="openai"):
        env = {"WALDO_PROVIDER": provider, "WALDO_BASE_URL": self.base_url(provider), "WALDO_MODEL": "scripted"}
        return env | ({WIRES[provider][2]: KEY} if WIRES[provider][2] else {})

    def run(self, waldo, provider="openai", prompt="do the task", flags=(), env=None, **options):
        done = waldo("run", "--json", *flags, prompt, env=self.env(provider) | (env or {}), **options)
        return Task(done.returncode, done.stdout, done.stderr)

    def serve(self, peer, number):
        if self.tls:
            peer = self.peers[number - 1] = self.tls.wrap_socket(peer, server_side=True)
        with peer, peer.makefile("rb") as source:
            while (head := read_head(source))[0]:
                body = source.read(int(head[1].get("content-length", 0)))
                request = Request(head[0][1], head[1], body, number, time.monotonic())
                if head[0][0] == "GET" or request.path == "/api/show":
                    peer.sendall(self.document(request))
                    continue
                with self.lock:
                    serial = len(self.requests)
                    self.requests.append(request)
                    step = self.steps.pop(0) if self.steps else self.then
                if not self.answer(peer, request, step(request) if callable(step) else step, serial):
                    return

    def document(self, request):
        self.fetched.append(request)
        found = self.documents.get(request.path.partition("?")[0], Error(404, "no such path"))
        found = found(request) if callable(found) else found
        return self.error(found if isinstance(found, Error) else Error(200, found))

    def answer(self, peer, request, step, serial):
        """Whether the connection stays open."""
        if isinstance(step, Error) or not request.provider:
            peer.sendall(self.error(step if request.provider else Error(404, "no such path")))
            return True
        kind = b"application/x-ndjson" if request.provider == "ollama" else b"text/event-stream"
        head = b"HTTP/1.1 200 OK\r\nContent-Type: %s\r\nTransfer-Encoding: chunked\r\n\r\n" % kind
        inner = step.step if isinstance(step, Broken) else step
        pieces = inner.pieces if isinstance(inner, Raw) else render(request.provider, script_step(inner), serial)
        if not isinstance(step, Broken):
            peer.sendall(head + chunked(pieces) + b"0\r\n\r\n")
            return True
        if step.share is not None:
            whole = "".join(pieces).encode()
            peer.sendall(head + chunked([whole[: int(len(whole) * step.share)]]))
        return self.break_off(peer, step.how)

    def break_off(self, peer, how):
        if how == "end":
            peer.sendall(b"0\r\n\r\n")
        elif how == "reset":
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        elif how == "stall":
            with contextlib.suppress(OSError):
                peer.recv(1)
            self.abandoned += 1
        return how == "end"

    @staticmethod
    def error(error):
        body = {"error": {"message": error.body}} if isinstance(error.body, str) else error.body
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(body), **error.headers}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"HTTP/1.1 {error.status} Scripted\r\n{lines}\r\n".encode() + body
