"""A web site on the loopback, served from memory."""

from http import HTTPStatus

from support.model import Server, read_head


class Site(Server):
    """`pages` maps a path to a body, or to a function from (method, headers, body) to (status, headers, body)."""

    def __init__(self, pages):
        self.pages, self.visited = pages, set()
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"

    def respond(self, method, path, headers, body):
        self.visited.add(path)
        page = self.pages.get(path, self.pages.get(path.partition("?")[0]))
        if page is None:
            return 404, {}, "not found"
        if callable(page):
            return page(method, headers, body)
        if isinstance(page, bytes):
            return 200, {"Content-Type": "application/octet-stream"}, page
        return 200, {"Content-Type": {"<": "text/html", "{": "application/json"}.get(page[0], "text/plain")}, page

    def serve(self, peer, number):
        with peer.makefile("rb") as source:
            words, headers = read_head(source)
            sent = source.read(int(headers.get("content-length", 0)))
        if len(words) < 2:
            return
        status, fields, body = self.respond(words[0], words[1], headers, sent)
        body = body if isinstance(body, bytes) else body.encode()
        fields = {**fields, "Content-Length": len(body), "Connection": "close"}
        head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        peer.sendall(f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\n{head}\r\n".encode())
        peer.sendall(b"" if words[0] == "HEAD" else body)


def page(title, body, links=None):
    items = "".join(f'<li><a href="{path}">{text}</a></li>' for text, path in (links or {}).items())
    return f"<!doctype html><title>{title}</title><main><h1>{title}</h1>{body}<ul>{items}</ul></main>"
