"""Hosted services and the catalogue under their real names, served on loopback through the test's own proxy."""

import contextlib
import select
import socket
import ssl
import subprocess

from support.model import KEY, Model, Server, read_head

HOSTS = "api.anthropic.com", "api.openai.com", "openrouter.ai", "generativelanguage.googleapis.com", "models.dev"
HOSTS += ("api.deepseek.com",)


class Tunnel(Server):
    """Leads to one port on loopback, whatever host it is asked for."""

    def __init__(self, target):
        self.target = target
        super().__init__()

    def serve(self, peer, _):
        with peer.makefile("rb") as source:
            read_head(source)
        peer.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        with socket.create_connection(("127.0.0.1", self.target)) as far:
            while data := (ready := select.select([peer, far], [], [])[0][0]).recv(65536):
                (far if ready is peer else peer).sendall(data)


@contextlib.contextmanager
def hosted(waldo, key_variable, *steps, **options):
    """A Model that all of HOSTS lead to, for every later command of this waldo. It has that service's key."""
    pem, key = waldo.home.parent / "hosted.pem", waldo.home.parent / "hosted.key"
    names = "subjectAltName=" + ",".join(f"DNS:{host}" for host in HOSTS)
    how = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=hosted -addext".split()
    subprocess.run(["openssl", "req", *how, names, "-out", pem, "-keyout", key], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem, key)
    with Model(*steps, tls=context, **options) as model, Tunnel(model.port) as tunnel:
        waldo.env |= {"HTTPS_PROXY": f"127.0.0.1:{tunnel.port}", "SSL_CERT_FILE": str(pem), key_variable: KEY}
        yield model
