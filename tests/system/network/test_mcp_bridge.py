"""`waldo-fetch mcp URL` makes an HTTP server look like a stdio one, in both revisions."""

import json
import subprocess
import threading

import pytest

from support.harness import BIN, CACHE, ROOT, wait_for

SERVERS = CACHE / "mcp"
CLIENT = {"name": "test", "version": "1"}
HANDSHAKE = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": CLIENT}
META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
JSON = {"Content-Type": "application/json"}
EVENTS = {"Content-Type": "text/event-stream"}


class Bridge:
    def __init__(self, island, url="http://pkg.test/mcp", headers=""):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        self.process = island.start([BIN / "waldo-fetch", "mcp", url], env={"WALDO_MCP_HEADERS": headers}, **pipes)

    def send(self, method, id=None, /, **params):
        message = {"jsonrpc": "2.0", "method": method, "params": params, **({} if id is None else {"id": id})}
        print(json.dumps(message), file=self.process.stdin)

    def receive(self):
        while "id" not in (message := json.loads(self.process.stdout.readline())):
            pass
        return message

    def ask(self, method, /, **params):
        self.send(method, 7, **params)
        response = self.receive()
        assert response["id"] == 7
        return response

    def shake_hands(self):
        assert "result" in self.ask("initialize", **HANDSHAKE)
        self.send("notifications/initialized")


def result(request, **fields):
    return json.dumps({"jsonrpc": "2.0", "id": json.loads(request.body)["id"], "result": fields}, indent=1)


def test_the_reference_server_works_through_a_handshake(island):
    server = SERVERS / "node_modules/.bin/mcp-server-everything"
    node = ["node", "--experimental-global-webcrypto"]  # Debian 12's Node 18 lacks it by default
    island.start([*node, server, "streamableHttp"], stdout=subprocess.DEVNULL, cwd=island.folder)
    island.await_port(("127.0.0.1", 3001))
    bridge = Bridge(island, "http://localhost:3001/mcp")
    assert "error" in bridge.ask("server/discover", _meta=META)
    bridge.shake_hands()
    bridge.send("tools/call", "slow", name="trigger-long-running-operation", arguments={"duration": 60, "steps": 1})
    assert "héllo" in str(bridge.ask("tools/call", name="echo", arguments={"message": "héllo"})["result"])


def test_the_official_sdk_accepts_the_headers_of_the_later_revision(island):
    island.start(["node", ROOT / "tests/support/mcp_http_server.mjs", SERVERS], cwd=island.folder)
    island.await_port(("127.0.0.1", 3001))
    bridge = Bridge(island, "http://localhost:3001/")
    assert "2026-07-28" in bridge.ask("server/discover", _meta=META)["result"]["supportedVersions"]

    # Until the bridge has seen the schema it cannot repeat the arguments, and the server objects.
    assert bridge.ask("tools/call", _meta=META, name="mirror", arguments={"region": "eu"})["error"]["code"] == -32020
    bridge.ask("tools/list", _meta=META)
    for region in ["eu", " é\r\nX: y", "=?base64?eA==?=", ""]:
        arguments = {"region": region, "page": {"size": 5}}
        response = bridge.ask("tools/call", _meta=META, name="mirror", arguments=arguments)
        assert json.loads(response["result"]["content"][0]["text"]) == arguments


def test_a_forgotten_session_is_renewed_and_the_last_one_ended(island):
    sessions = iter(["first", "second"])

    def respond(request):
        if b'"initialize"' in request.body:
            return 200, {**JSON, "Mcp-Session-Id": next(sessions)}, result(request, protocolVersion="2025-06-18")
        if b'"id"' not in request.body:
            return 202, {}, ""
        return (404, {}, "") if request.headers["Mcp-Session-Id"] == "first" else (200, JSON, result(request, ok=1))

    seen = island.web(respond)
    bridge = Bridge(island, headers="Authorization: Bearer key\r\n\r\nX-Team: a\n")
    bridge.shake_hands()
    assert bridge.ask("tools/list")["result"] == {"ok": 1}
    bridge.process.stdin.close()
    assert bridge.process.stdout.read() == "" and bridge.process.wait() == 0
    assert [request.headers["Mcp-Session-Id"] for request in seen] == [None, *["first"] * 2, None, *["second"] * 3]
    assert seen[-1].command == "DELETE" and seen[-1].headers["MCP-Protocol-Version"] == "2025-06-18"
    assert {(request.headers["Authorization"], request.headers["X-Team"]) for request in seen} == {("Bearer key", "a")}


def test_a_broken_stream_is_resumed_and_the_call_not_repeated(island):
    rest = 'data: {"jsonrpc": "2.0",\r\ndata: "id": 7, "result": {}}\r\n\r\n'
    seen = island.web(lambda request: (200, EVENTS, rest if request.command == "GET" else "id: e1\ndata:\n\n"))
    assert Bridge(island).ask("tools/call")["result"] == {}
    assert [(request.command, request.headers["Last-Event-ID"]) for request in seen] == [("POST", None), ("GET", "e1")]


def test_cancelling_closes_the_stream(island):
    closed = threading.Event()

    def respond(request):
        request.connection.recv(1)
        closed.set()
        return 200, {}, ""

    seen = island.web(respond)
    bridge = Bridge(island)
    bridge.send("tools/call", 1, _meta=META, name="slow")
    wait_for(lambda: seen)
    bridge.send("notifications/cancelled", requestId=1)
    assert closed.wait(30)


@pytest.mark.parametrize(
    ("reply", "says"),
    [
        (None, "connect"),
        ((401, {}, "no"), "waldo mcp login"),
        ((403, {}, "no"), "HTTP 403; check the plug-in's headers"),
        ((200, {}, "<html>"), "not JSON-RPC"),
        ((200, EVENTS, ": nothing\n\n"), "without a response"),
        ((200, JSON, [b" " * 2**20] * 17), "16 MiB"),
        ((307, {"Location": "http://other.test/mcp"}, ""), "HTTP 307"),
    ],
)
def test_every_request_gets_an_answer(island, reply, says):
    seen = island.web(lambda _: reply) if reply else [None]
    assert says in Bridge(island).ask("tools/list")["error"]["message"]
    assert len(seen) == 1


def test_a_redirect_within_the_origin_is_followed(island):
    island.web(lambda r: (307, {"Location": "/mcp/"}, "") if r.path == "/mcp" else (200, JSON, result(r)))
    assert Bridge(island).ask("tools/list")["result"] == {}


def test_a_tool_with_a_header_that_cannot_be_sent_is_left_out(island):
    def marked(kind="string", name="A"):
        return {"type": kind, "x-mcp-header": name}

    sound = {
        "nested": {"a": {"properties": {"b": marked(["integer", "null"])}}},
        "named": {"x-mcp-header": {"type": "object", "default": marked(name="")}},
    }
    unsound = {"in_list": {"a": {"items": marked()}}, "twice": {"a": marked(), "b": marked(name="a")}}
    tools = [{"name": name, "inputSchema": {"properties": each}} for name, each in (sound | unsound).items()]
    island.web(lambda request: (200, JSON, result(request, tools=tools)))
    bridge = Bridge(island)
    assert bridge.ask("tools/list", _meta=META)["result"]["tools"] == tools[:2]
    assert bridge.ask("tools/list")["result"]["tools"] == tools
