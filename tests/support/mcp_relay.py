"""Carries MCP from HTTP to the stdio of `waldo mcp`, for a client that speaks only HTTP.

It makes up no message and changes none that waldo sends. It adds the framing, a session and the status."""

import contextlib
import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STATELESS_STATUS = {-32601: 404, -32602: 400, -32022: 400}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def begin(self, status, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def do_GET(self):
        self.begin(405)

    do_DELETE = do_GET

    def do_POST(self):
        """A session has a process of its own, and so has each request that is in none."""
        request = self.server.adapt(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        given = self.headers["Mcp-Session-Id"]
        session = given or self.server.start()
        process, turn = self.server.sessions[session]
        with turn, contextlib.suppress(ConnectionError):
            print(json.dumps(request), file=process.stdin, flush=True)
            if "id" in request and "method" in request:
                self.answer(
                    process.stdout, given, {"Mcp_Session_Id": session} if request["method"] == "initialize" else {}
                )
            else:
                self.begin(202)

    def answer(self, lines, in_session, headers):
        for index, line in enumerate(lines):
            message = json.loads(line)
            if index == 0 and "method" not in message:
                status = 200 if in_session else STATELESS_STATUS.get(message.get("error", {}).get("code"), 200)
                self.begin(status, Content_Type="application/json", **headers)
                self.wfile.write(line.encode())
                return
            if index == 0:
                self.begin(200, Content_Type="text/event-stream", **headers)
            self.wfile.write(f"data: {line}\n".encode())
            if "method" not in message:
                return


class Relay(ThreadingHTTPServer):
    def __init__(self, waldo, adapt):
        super().__init__(("127.0.0.1", 0), Handler)
        self.waldo, self.adapt, self.sessions = waldo, adapt, {}

    def start(self):
        process = self.waldo.spawn("mcp", stdin=subprocess.PIPE)
        self.sessions[str(process.pid)] = process, threading.Lock()
        return str(process.pid)


@contextlib.contextmanager
def relaying(waldo, adapt):
    """Gives the address. Each of the client's messages goes through `adapt`."""
    with Relay(waldo, adapt) as relay:
        threading.Thread(target=relay.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{relay.server_port}/mcp"
        finally:
            relay.shutdown()
            errors = [
                (process.communicate(timeout=60)[1], process.returncode) for process, _ in relay.sessions.values()
            ]
    assert all(status == 0 for _, status in errors), errors
