"""A client of hands, written from docs/reference.md. A stand-in brain uses it too."""

import array
import collections
import itertools
import socket
import sys
from dataclasses import dataclass, field

import msgpack

VERSION = 1


class Closed(Exception):
    """The other end closed the connection."""


class Failure(Exception):
    def __init__(self, code, text):
        super().__init__(f"{code}: {text}")
        self.code = code
        self.text = text


class Body(dict):
    """A message's fields. One that is absent is None, which the protocol counts as 0, false or empty."""

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return self.get(name)


def framed(payload):
    return len(payload).to_bytes(4, "big") + payload


def frame(**keys):
    return framed(msgpack.packb(keys))


@dataclass
class Request:
    client: "Client"
    id: int
    events: collections.deque = field(default_factory=collections.deque)
    response: Body | None = None

    def wait(self):
        """The response's frame, whatever its type."""
        while self.response is None:
            self.client.receive()
        return self.response

    def result(self):
        """The response's body; a failure is raised."""
        response = self.wait()
        if response.type == "failure":
            raise Failure(response.body.code, response.body.text)
        return response.body

    def outcome(self):
        """The response's type, or the failure's code."""
        response = self.wait()
        return response.body.code if response.type == "failure" else response.type

    def stream(self):
        """The events' frames, up to the response."""
        while self.events or self.response is None:
            if self.events:
                yield self.events.popleft()
            else:
                self.client.receive()

    def until(self, name):
        """The events' frames, up to and with the next of this type."""
        seen = []
        for event in self.stream():
            seen.append(event)
            if event.type == name:
                return seen
        raise AssertionError(f"no {name} came before {self.response}")

    def cancel(self):
        self.client.send(frame(kind="cancel", id=self.id))


class Client:
    def __init__(self, connected):
        self.socket = connected
        self.socket.settimeout(60)
        self.ids = itertools.count(1)
        self.unread = bytearray()
        self.handles = collections.deque()
        self.in_flight = {}
        self.incoming = collections.deque()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.socket.close()

    def send(self, data, handles=()):
        try:
            if handles:
                rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", handles))
                data = data[self.socket.sendmsg([data], [rights]) :]
            if data:
                self.socket.sendall(data)
        except (BrokenPipeError, ConnectionResetError) as error:
            raise Closed from error

    def take(self, size):
        while len(self.unread) < size:
            try:
                data, handles, _, _ = socket.recv_fds(self.socket, 1 << 18, 16)
            except ConnectionResetError as error:
                raise Closed from error
            if not data:
                raise Closed
            self.unread += data
            self.handles += handles
        taken = self.unread[:size]
        del self.unread[:size]
        return taken

    def receive(self):
        """Reads one frame, and files it under its request or in `incoming`."""
        got = msgpack.unpackb(self.take(int.from_bytes(self.take(4), "big")), object_hook=Body)
        got["body"] = got.body or Body()
        got["handles"] = [self.handles.popleft() for _ in range(got.handles or 0)]
        if got.kind == "response":
            self.in_flight.pop(got.id).response = got
        elif got.kind == "event" and got.id:
            self.in_flight[got.id].events.append(got)
        else:
            self.incoming.append(got)
        return got

    def start(self, name, /, deadline_ms=None, handles=(), **body):
        request = Request(self, next(self.ids))
        self.in_flight[request.id] = request
        keys = {"deadline_ms": deadline_ms, "handles": len(handles), "body": body}
        self.send(frame(kind="request", id=request.id, type=name, **{k: v for k, v in keys.items() if v}), handles)
        return request

    def ask(self, name, /, **body):
        return self.start(name, **body).result()

    def outcome(self, name, /, **body):
        return self.start(name, **body).outcome()

    def hello(self, token):
        return self.ask("hello", version=VERSION, token=token)

    def next_incoming(self):
        """The other side's next request, cancel or event of no request."""
        while not self.incoming:
            self.receive()
        return self.incoming.popleft()

    def emit(self, request, name, /, **body):
        self.send(frame(kind="event", id=request.id, type=name, body=body))

    def respond(self, request, name, /, **body):
        self.send(frame(kind="response", id=request.id, type=name, body=body))

    def is_closed(self):
        """Reads on to the connection's end, into `unread`; false if the time-out comes first."""
        try:
            self.take(sys.maxsize)
        except Closed:
            return True
        except TimeoutError:
            return False


def dial(path):
    """A connection that has not said hello."""
    end = socket.socket(socket.AF_UNIX)
    try:
        end.connect(str(path))
    except OSError:
        end.close()
        raise
    return Client(end)


def token_of(waldo):
    return (waldo.dir / "run/token").read_text().strip()


def stranger(waldo):
    return dial(waldo.dir / "run/control.sock")


def connect(waldo):
    """A greeted connection to the running pair."""
    client = stranger(waldo)
    try:
        client.welcome = client.hello(token_of(waldo))
    except Exception:
        client.close()
        raise
    return client


def open_session(client, waldo, env=None, **fields):
    variables = [f"{name}={value}" for name, value in (waldo.env | (env or {})).items()]
    return client.ask("session_open", **{"workspace": str(waldo.workspace), "env": variables, **fields}).id


def history(client, session, after=0):
    return list(client.start("subscribe", session=session, after=after, history_only=True).stream())
