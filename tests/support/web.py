"""`waldo serve`, and clients of it."""

import contextlib
import http.client
import json
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import websocket

from support.harness import wait_for
from support.processes import children


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def refusal(self):
        """The status and the error's code, having checked its shape."""
        assert self.headers["Content-Type"] == "application/json"
        assert self.json.keys() == {"error"} and self.json["error"].keys() == {"code", "text"}, self.text
        return self.status, self.json["error"]["code"]


class Server:
    def __init__(self, process):
        self.process = process
        line = process.stdout.readline()
        assert line, process.stderr.read()
        told = json.loads(line)
        self.url, self.link, self.token_file = told["url"], told["link"], Path(told["token_file"])
        self.token = self.token_file.read_text()
        self.address = urlsplit(self.url).hostname, urlsplit(self.url).port

    @property
    def pid(self):
        """Of waldo-web. `process` is the `waldo serve` that started it, and perhaps hands."""
        return next(pid for pid in children(self.process.pid) if Path(f"/proc/{pid}/comm").read_text() == "waldo-web\n")

    def request(self, method, path, body=None, **headers):
        """A header that is set to None is left out."""
        headers = {"Authorization": f"Bearer {self.token}", **headers}
        with contextlib.closing(http.client.HTTPConnection(*self.address, timeout=60)) as connection:
            connection.request(
                method,
                path,
                body if body is None or isinstance(body, bytes) else json.dumps(body),
                {name.replace("_", "-"): value for name, value in headers.items() if value is not None},
            )
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read().decode())

    def expect(self, method, path, body=None):
        reply = self.request(method, f"/v1/{path}", body)
        assert reply.status < 300, reply.text
        return reply.json

    def get(self, path):
        return self.expect("GET", path)

    def post(self, path, **body):
        return self.expect("POST", path, body)

    def start(self, prompt="do the task", **options):
        session = self.post("sessions", **options)["id"]
        self.post(f"sessions/{session}/messages", prompt=prompt)
        return session

    def finish(self, session):
        """Waits for the turn to end, and returns all the session's events."""
        wait_for(lambda: not self.get(f"sessions/{session}")["running"])
        return self.get(f"sessions/{session}/messages")["events"]

    def question(self):
        return wait_for(lambda: self.get("approvals")["questions"])[0]

    def socket(self, query="", **options):
        options = {"header": [f"Authorization: Bearer {self.token}"], "timeout": 60, **options}
        return contextlib.closing(websocket.create_connection(f"ws{self.url[4:]}/v1/events?{query}", **options))


def receive_until(socket, kind):
    events = [json.loads(socket.recv())]
    while events[-1]["type"] != kind:
        events.append(json.loads(socket.recv()))
    return events


@contextlib.contextmanager
def serving(waldo, *steps, flags=("--rate", 10000), env=None, **options):
    """Each turn plays these steps on the mock provider, unless `env` names another. The server must end cleanly."""
    with waldo.spawn("serve", "--json", *flags, env=env or waldo.script(*steps, "done"), **options) as process:
        try:
            yield Server(process)
        finally:
            process.terminate()
            errors = process.stderr.read()
        assert process.wait() == 0 and not errors, f"exit {process.returncode}: {errors}"
