"""A small network of the tests' own, in namespaces with no way out.

It has the loopback, and REMOTE on a second interface, to stand for another machine. Its /etc/hosts maps
the names in HOSTS, and its resolver is at 127.0.0.1. The servers run in the test's process, on sockets
that were made inside."""

import contextlib
import ctypes
import fcntl
import functools
import http.server
import os
import socket
import ssl
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from support.harness import wait_for

REMOTE = "192.0.2.1"
HOSTS = f"""127.0.0.1 localhost {socket.gethostname()} inward.test
::1 localhost
{REMOTE} pkg.test other.test
"""
NS_GET_PARENT = 0xB702
SET_UP = f"""
ip link set lo up
ip link add near type veth peer name far
ip address add {REMOTE}/24 dev near
ip link set near up
ip link set far up
echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start
for file in hosts resolv.conf nsswitch.conf; do mount -n --bind "$file" "/etc/$file"; done
"""

# Runs inside, and makes a socket for each line of "family type".
SOCKET_MAKER = """
import socket
channel = socket.socket(fileno=0)
channel.send(b"!")
while request := channel.recv(64):
    with socket.socket(*map(int, request.split())) as made:
        socket.send_fds(channel, [b"!"], [made.fileno()])
"""


# For `python`: a thread keeps changing the port in `name` between 7000 and 7001.
SWAPPING = """
name = ctypes.create_string_buffer(AF_INET.to_bytes(2, sys.byteorder) + (7000).to_bytes(2) + inet_aton('127.0.0.1'), 16)
def swap():
    while True:
        name[3] = name[3][0] ^ 1
sys.setswitchinterval(1e-5)
threading.Thread(target=swap, daemon=True).start()"""


def python(code):
    """The argv that runs a snippet, with the socket module's names at hand."""
    return [sys.executable, "-Ic", f"import ctypes, os, select, sys, threading, time\nfrom socket import *\n{code}"]


def grants(*hosts):
    return [word for host in hosts for word in ("--allow-host", host)]


def remote_grants(port=None, name="pkg.test"):
    """REMOTE is no public address, so it takes a grant beside the name's."""
    suffix = f":{port}" if port else ""
    return grants(name + suffix, REMOTE + suffix)


class Island:
    def __init__(self, folder, stack):
        self.folder = folder
        self.stack = stack
        self.setns = ctypes.CDLL(None).setns
        (folder / "hosts").write_text(HOSTS)
        (folder / "resolv.conf").write_text("nameserver 127.0.0.1\noptions timeout:1 attempts:1\n")
        (folder / "nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files dns\n")
        self.channel, inner = socket.socketpair()
        stack.enter_context(self.channel)

        # It is set up as root of one user namespace. The tests are themselves again in a second.
        user = f"unshare --map-user={os.getuid()} --map-group={os.getgid()}"
        script = f'{SET_UP}\nexec {user} "$0" -c "$1"'
        with inner:
            argv = ["unshare", "-rnm", "sh", "-ec", script, sys.executable, SOCKET_MAKER]
            self.holder = self.start(
                argv, stdin=inner, cwd=folder, env={"PATH": os.defpath + ":/sbin"}, preexec_fn=None
            )
        assert self.channel.recv(1), "the island could not be set up"

    def enter(self):
        """For preexec_fn."""
        folder = os.getcwd()
        spaces = {kind: os.open(f"/proc/{self.holder.pid}/ns/{kind}", os.O_RDONLY) for kind in ("user", "net", "mnt")}
        outer = fcntl.ioctl(spaces["user"], NS_GET_PARENT)
        for handle in (outer, spaces["net"], spaces["mnt"], spaces["user"]):
            if self.setns(handle, 0):
                raise OSError("setns")
        os.chdir(folder)

    def start(self, argv, **options):
        """A process that is ended with the island."""
        process = subprocess.Popen(list(map(str, argv)), **{"preexec_fn": self.enter, **options})
        self.stack.enter_context(process)
        self.stack.callback(process.terminate)
        return process

    def run(self, *argv, **options):
        """Unconfined."""
        defaults = {"capture_output": True, "text": True, "timeout": 60, "cwd": self.folder}
        return subprocess.run(list(map(str, argv)), preexec_fn=self.enter, **{**defaults, **options})

    def adopt(self, waldo):
        waldo.spawn = functools.partial(waldo.spawn, preexec_fn=self.enter)
        return waldo

    def new_socket(self, family=socket.AF_INET, kind=socket.SOCK_STREAM):
        self.channel.send(b"%d %d" % (family, kind))
        _, (handle,), _, _ = socket.recv_fds(self.channel, 1, 1)
        os.set_inheritable(handle, False)
        return self.stack.enter_context(socket.socket(fileno=handle))

    def listener(self, address, family=socket.AF_INET, kind=socket.SOCK_STREAM):
        made = self.new_socket(family, kind)
        if family != socket.AF_UNIX and kind == socket.SOCK_STREAM:
            made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        made.bind(address)
        if kind == socket.SOCK_STREAM:
            made.listen(256)
        return made

    def reaches(self, address):
        with self.new_socket() as client:
            return client.connect_ex(address) == 0

    def await_port(self, address):
        wait_for(lambda: self.reaches(address))

    def serve(self, address, handle, family=socket.AF_INET):
        """Calls handle(connection) on a thread for each client."""
        listener = self.listener(address, family)

        def attend(connection):
            with connection, contextlib.suppress(OSError):
                handle(connection)

        def accept():
            with contextlib.suppress(OSError):
                while True:
                    threading.Thread(target=attend, args=listener.accept()[:1], daemon=True).start()

        threading.Thread(target=accept, daemon=True).start()
        self.stack.callback(listener.shutdown, socket.SHUT_RDWR)

    def web(self, respond, address=(REMOTE, 80), secure=False):
        """respond(request) gives (status, headers, body); a body may be a generator. Returns the list of requests."""
        requests = []
        context = self.tls if secure else None

        class Handler(http.server.BaseHTTPRequestHandler):
            def reply(self):
                self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                requests.append(self)
                status, headers, body = respond(self)
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                if self.command == "HEAD":
                    return
                for part in [body] if isinstance(body, str | bytes) else body:
                    self.wfile.write(part.encode() if isinstance(part, str) else part)

            do_GET = do_HEAD = do_POST = do_DELETE = reply

            def log_message(self, *_):
                pass

        def handle(connection):
            with context.wrap_socket(connection, server_side=True) if context else connection as stream:
                Handler(stream, ("", 0), None)
                if context:
                    stream.unwrap()

        self.serve(address, handle)
        return requests

    @functools.cached_property
    def certificate(self):
        """For pkg.test, signed by itself."""
        path = self.folder / "certificate.pem"
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=pkg.test -keyout key.pem"
        self.run("openssl", *request.split(), "-addext", "subjectAltName=DNS:pkg.test", "-out", path, check=True)
        return path

    @functools.cached_property
    def tls(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, self.folder / "key.pem")
        return context


@contextlib.contextmanager
def island_in(folder: Path):
    if subprocess.run(["unshare", "-rnm", "true"], capture_output=True).returncode:
        pytest.skip("this user may not make namespaces")
    folder.mkdir()
    with contextlib.ExitStack() as stack:
        yield Island(folder, stack)
