"""An MCP server that wants a login, its authorization server, and the user's browser. All are on the loopback."""

import base64
import contextlib
import hashlib
import json
import secrets
import subprocess
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

BROWSER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def visit(url):
    with BROWSER.open(url, timeout=60) as page:
        return page.read().decode()


def log_in(waldo, name, *flags, browse=visit, env=None):
    """What `browse` returns is pasted, if it is an address."""
    with waldo.spawn("mcp", "login", name, *flags, stdin=subprocess.PIPE, env=env) as process:
        shown = ""
        while (line := process.stdout.readline()) and not line.startswith("http"):
            shown += line
        pasted = (line and browse(line.strip())) or ""
        process.stdin.write(pasted if pasted.lstrip().startswith("http") else "")
        process.stdin.close()
        out, err = shown + line + process.stdout.read(), process.stderr.read()
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


@contextlib.contextmanager
def serving(respond):
    """respond(path, headers, body) gives a status, headers and a JSON value."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            status, headers, value = respond(self.path, self.headers, body)
            text = (value if isinstance(value, str) else json.dumps(value)).encode()
            self.send_response(status)
            for name, header in {"Content-Type": "application/json", "Content-Length": len(text), **headers}.items():
                self.send_header(name, header)
            self.end_headers()
            self.wfile.write(text)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Service:
    """Each refresh token serves once, and its second use ends the login, as OAuth 2.1 advises."""

    def __init__(self, stack):
        self.origin = stack.enter_context(serving(self.serve_mcp))
        self.issuer = stack.enter_context(serving(self.serve_issuer))
        self.url = f"{self.origin}/mcp"
        self.host = urlsplit(self.issuer).netloc
        self.resource, self.metadata, self.answer = {}, {}, {}  # what a test changes
        self.lifetime, self.greets_anyone = 3600, False
        self.on_renewal = lambda: None
        self.access, self.refresh, self.codes = {}, {}, {}
        self.issued, self.presented, self.asked, self.trades, self.reached = [], [], [], [], []

    def serve_mcp(self, path, headers, body):
        if path == "/.well-known/oauth-protected-resource/mcp":
            return 200, {}, {"resource": self.url, "authorization_servers": [self.issuer], **self.resource}
        token = headers.get("Authorization", "").removeprefix("Bearer ")
        self.presented.append(token)
        if token not in self.access and not (self.greets_anyone and "tools/call" not in body):
            return 401, {"WWW-Authenticate": 'Basic realm="a, scope=\\"b\\"", Bearer scope="read"'}, {}
        message = json.loads(body)
        tool = message.get("params", {}).get("name")
        if tool == "write" and "write" not in self.access[token].split():
            return 403, {"WWW-Authenticate": 'Bearer error="insufficient_scope", scope="write $(id)"'}, {}
        result = {
            "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}},
            "tools/list": {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in ("read", "write")]},
            "tools/call": {"content": [{"type": "text", "text": f"{tool} done with {token}"}]},
        }.get(message["method"], {})
        text = json.dumps({"jsonrpc": "2.0", "id": message.get("id"), "result": result})
        return (200, {}, text.replace("/", "\\/")) if "id" in message else (202, {}, "")

    def serve_issuer(self, path, headers, body):
        address = urlsplit(path)
        self.reached.append(address.path)
        if address.path == "/register":
            return 201, {}, {"client_id": "registered"}
        if address.path == "/authorize":
            return 302, {"Location": self.authorize(path)}, {}
        if address.path == "/token":
            return self.trade({**dict(parse_qsl(body)), "basic": headers["Authorization"]})
        endpoints = {"authorization": "authorize", "token": "token", "registration": "register"}
        metadata = {f"{name}_endpoint": f"{self.issuer}/{end}" for name, end in endpoints.items()}
        return (
            200,
            {},
            {"issuer": self.issuer, "code_challenge_methods_supported": ["S256"], **metadata, **self.metadata},
        )

    def authorize(self, url):
        """Where the browser is sent back to."""
        asked = dict(parse_qsl(urlsplit(url).query))
        self.asked.append(asked)
        self.codes[code := f"code+{secrets.token_hex()}"] = asked
        self.issued.append(code)
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state'], **self.answer})}"

    def trade(self, form):
        self.trades.append(form)
        if form["grant_type"] == "refresh_token":
            scope = self.refresh.pop(form["refresh_token"], None)
            self.on_renewal()
        else:
            asked = self.codes.pop(form["code"])
            proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode()
            proved = proof.rstrip("=") == asked["code_challenge"] and form["redirect_uri"] == asked["redirect_uri"]
            scope = asked.get("scope", "") if proved else None
        if scope is None or form["resource"] != self.url:
            self.refresh.clear()
            return 400, {}, {"error": "invalid_grant", "error_description": str(form)}
        access, refresh = f"access/{secrets.token_hex()}", f"refresh/{secrets.token_hex()}"
        self.access[access] = self.refresh[refresh] = scope
        self.issued += [access, refresh]
        return (
            200,
            {},
            {"access_token": access, "refresh_token": refresh, "token_type": "bearer", "expires_in": self.lifetime},
        )
