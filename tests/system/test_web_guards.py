"""Whom the web server refuses. Each test also makes the request that it allows."""

import contextlib
import re
import socket
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from websocket import WebSocketBadStatusException

from support.harness import ROOT, files_holding
from support.terminal import Terminal
from support.web import serving


@pytest.fixture
def server(waldo):
    with serving(waldo) as running:
        yield running


def log_in(server, link):
    return server.request("POST", "/v1/login", Authorization=f"Bearer {urlsplit(link).fragment}")


def handshake_status(server, **options):
    try:
        with server.socket(**options) as websocket:
            return websocket.status
    except WebSocketBadStatusException as refused:
        return refused.status_code


def test_every_route_but_the_liveness_check_needs_a_secret(server):
    routes = re.findall(r'^ROUTE\((\w+), +"([^"]*)"', (ROOT / "web/routes.def").read_text(), re.MULTILINE)
    page_key = urlsplit(server.link).path.split("/")[2]
    of_hands = server.token_file.with_name("token").read_text().strip()
    others = ("", server.token[:-1], f"{server.token}0", page_key, of_hands)
    wrong = [None, server.token, *(f"Bearer {other}" for other in others)]
    routes.remove(("GET", "/v1/health"))
    assert len(routes) > 20
    for method, pattern in [*routes, ("GET", "/"), ("OPTIONS", "/v1/sessions")]:
        for secret in wrong:
            reply = server.request(method, re.sub(r"{\w+}", "ab", pattern), Authorization=secret)
            assert reply.refusal == (401, "denied"), pattern
    assert server.request("GET", f"/v1/status?token={server.token}", Authorization=None).status == 401
    assert server.request("GET", "/v1/health", Authorization=None).json == {"ok": True}
    assert server.request("GET", "/v1/status", Authorization=f"bearer {server.token}").status == 200


def test_the_upgrade_needs_the_token_and_our_origin(server):
    assert handshake_status(server) == 101
    assert handshake_status(server, header=[], subprotocols=["waldo.v1", f"bearer.{server.token}"]) == 101
    assert handshake_status(server, header=[]) == 401
    assert handshake_status(server, header=[], subprotocols=["waldo.v1", f"bearer.{'0' * 64}"]) == 401
    assert handshake_status(server, origin="http://evil.example") == 403
    assert handshake_status(server, host="evil.example") == 403
    assert server.request("GET", "/v1/events", Upgrade="websocket").refusal == (426, "invalid")


def test_a_link_works_once_and_only_to_sign_in(server):
    link = urlsplit(server.link)
    page = server.request("GET", link.path, Authorization=None)
    assert page.status == 200 and "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert server.token not in page.text + server.link
    assert server.request("GET", "/v1/status", Authorization=f"Bearer {link.fragment}").status == 401
    reply = log_in(server, server.link)
    assert reply.json == {"token": server.token} and "Set-Cookie" not in reply.headers
    assert log_in(server, server.link).refusal == (401, "denied")
    replaced, latest = server.post("links")["link"], server.post("links")["link"]
    assert (log_in(server, replaced).status, log_in(server, latest).status) == (401, 200)


def test_enter_prints_a_new_link(waldo):
    with Terminal(waldo, "serve") as terminal:
        terminal.expect("its token in")
        terminal.enter("")
        terminal.expect("/page/", count=2)
        terminal.press("C-c")
        assert terminal.wait() == 0
        assert len(set(re.findall(r"#([0-9a-f]{64})", terminal.text()))) == 2


def test_host_and_origin_must_be_ours(waldo):
    with serving(waldo, flags=["--origin", "HTTPS://Proxy.example:443/"]) as server:
        port = server.address[1]
        ours, local = f"127.0.0.1:{port}", f"localhost:{port}"
        assert server.link.startswith("https://proxy.example/page/")
        for host, origin, status in [
            (ours, None, 200),
            (ours, f"http://{ours}", 200),
            (local.upper(), f"http://{local}", 200),
            ("proxy.example", "https://proxy.example", 200),
            ("proxy.example", "http://proxy.example", 403),
            (f"evil.example:{port}", None, 403),
            (f"{ours}.evil.example", None, 403),
            ("", None, 403),
            (ours, "null", 403),
            (ours, f"http://127.0.0.1:{port + 1}", 403),
            (ours, f"http://{local}", 403),
        ]:
            for path in ("/v1/status", "/v1/health"):
                reply = server.request("GET", path, Host=host, Origin=origin)
                assert reply.status == status and "Access-Control-Allow-Origin" not in reply.headers, (host, origin)


def test_it_listens_on_the_loopback_alone(server):
    sockets = [line.split() for name in ("tcp", "tcp6") for line in Path("/proc/net", name).read_text().splitlines()]
    port = f"{server.address[1]:04X}"
    listening = [row[1] for row in sockets if row[1].endswith(f":{port}") and row[3] == "0A"]
    assert listening == [f"0100007F:{port}"]


def test_a_command_that_is_granted_the_port_finds_no_token(waldo, server):
    pid = server.pid
    for process in (pid, server.process.pid):
        shown = Path(f"/proc/{process}/cmdline").read_text()
        assert server.token not in shown and urlsplit(server.link).fragment not in shown
        with pytest.raises(PermissionError):
            Path(f"/proc/{process}/environ").read_text()
    assert server.token_file.stat().st_mode & 0o777 == 0o600

    ask = f"curl -s -o /dev/null -w '%{{http_code}}' {server.url}/v1/approvals"
    script = f'{ask} -H "Authorization: Bearer $(cat {server.token_file})"'
    grants = ["--allow-host", f"127.0.0.1:{server.address[1]}"]
    assert waldo.sh(script, flags=grants).stdout == "401"
    assert waldo.sh(script, flags=["--sandbox", "host", "--allow-unconfined"]).stdout == "200"
    assert waldo.exec("cat", server.token_file, flags=["--allow-read", server.token_file]).returncode == 125
    assert waldo.sh(f"exec 3</proc/{pid}/mem").returncode != 0

    server.finish(server.start())
    assert files_holding(waldo.dir, server.token) == [server.token_file]


def test_a_flood_is_slowed_and_a_strangers_does_not_lock_the_user_out(waldo):
    with serving(waldo, flags=["--rate", 2]) as server:
        strangers = [server.request("GET", "/v1/status", Authorization=None) for _ in range(60)]
        assert strangers[0].status == 401 and 429 in [reply.status for reply in strangers]
        ours = [server.request("GET", "/v1/openapi.json") for _ in range(60)]
        assert [reply.status for reply in ours[:8]] == [200] * 8
        slowed = next(reply for reply in ours if reply.status != 200)
        assert slowed.refusal == (429, "limit") and slowed.headers["Retry-After"] == "1"


def test_idle_connections_give_way_and_sockets_are_counted(server):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(server.socket()) for _ in range(32)]
        assert handshake_status(server) == 429
        idle = [stack.enter_context(socket.create_connection(server.address, 20)) for _ in range(200)]
        assert idle[0].recv(1) == b""
        assert server.get("status")["release"]
        sockets[0].ping("still")
        assert sockets[0].recv_frame().data == b"still"


def test_sizes_are_limited(server):
    assert server.request("POST", "/v1/sessions", b"{}".ljust(1 << 20)).status == 201
    assert server.request("POST", "/v1/sessions", b"{}".ljust((1 << 20) + 1)).refusal == (413, "limit")
    assert server.request("POST", "/v1/sessions", Content_Length=str(1 << 40)).status == 413
    assert server.request("GET", "/v1/status", Cookie="x" * 30000).status == 200
    assert server.request("GET", "/v1/status", Cookie="x" * 33000).status == 400


def test_bad_requests_are_told_why(server):
    for method, path, body, status, words in [
        ("POST", "/v1/undo", b"{", 400, "invalid JSON at line 1"),
        ("POST", "/v1/undo", [], 400, "JSON object"),
        ("POST", "/v1/undo", {"dryrun": True}, 400, 'did you mean "dry_run"?'),
        ("POST", "/v1/undo", {"step": 0}, 400, "step must be a whole number from 1"),
        ("POST", "/v1/undo", {"step": 1.5}, 400, "whole number"),
        ("POST", "/v1/undo", {"step": 1e300}, 400, "whole number"),
        ("POST", "/v1/undo?dry_run=true", None, 400, "dry_run"),
        ("POST", "/v1/sessions/ab/messages", {"prompt": "x", "kind": "call"}, 400, "one of prompt|plan"),
        ("POST", "/v1/approvals/ab", {}, 400, "choice is missing"),
        ("GET", "/v1/diff?step=1&step=2", None, 400, "twice"),
        ("GET", "/v1/diff?step=1%00", None, 400, "whole number"),
        ("GET", "/v1/sessions/..", None, 400, "must be an ID"),
        ("GET", "/v1/nothing", None, 404, "openapi.json"),
        ("PUT", "/v1/sessions", None, 405, "Allow"),
    ]:
        reply = server.request(method, path, body)
        assert reply.refusal[0] == status and words in reply.json["error"]["text"], reply.text


def test_bad_flags_and_a_port_in_use_are_refused_at_the_start(waldo, server):
    for flags, status, words in [
        (["--port", server.address[1]], 1, "--port chooses another"),
        (["--port", 70000], 2, "--port"),
        (["--rate", 0], 2, "--rate"),
        (["--listen", "127.0.0.1:80"], 2, "no port"),
        (["--origin", "https://example.net/path"], 2, "not an origin"),
    ]:
        done = waldo("serve", *flags)
        assert (done.returncode, done.stdout) == (status, "") and words in done.stderr
    assert server.token_file.read_text() == server.token
