"""TLS is verified, and a proxy sees only a tunnel. Every server here is the test's own, on loopback."""

import base64
import select
import socket
import ssl
import subprocess

import pytest

from support.harness import call
from support.model import KEY, Model, Server, read_head
from support.mounts import after_mounts


@pytest.fixture
def identity(tmp_path):
    """Makes a self-signed certificate for a name. Returns a server's context, and the file that trusts it."""

    def make(name="IP:127.0.0.1", file="own"):
        pem, key = tmp_path / f"{file}.pem", tmp_path / f"{file}.key"
        options = f"-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={file} -addext".split()
        argv = ["openssl", "req", *options, f"subjectAltName={name}", "-out", pem, "-keyout", key]
        subprocess.run(argv, check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(pem, key)
        return context, {"SSL_CERT_FILE": pem}

    return make


class Proxy(Server):
    """Tunnels to one port on loopback, whatever it is asked."""

    def __init__(self, target, status=200):
        self.target, self.status, self.heads, self.carried = target, status, [], b""
        super().__init__()

    def serve(self, peer, _):
        with peer.makefile("rb") as source:
            self.heads.append(read_head(source))
        peer.sendall(b"HTTP/1.1 %d Scripted\r\n\r\n" % self.status)
        with socket.create_connection(("127.0.0.1", self.target)) as far:
            while self.status == 200 and (data := (ready := select.select([peer, far], [], [])[0][0]).recv(65536)):
                self.carried += data
                (far if ready is peer else peer).sendall(data)


def assert_refused(task, model):
    assert task.returncode == 1 and not model.requests and not task.of("notice")
    assert "SSL_CERT_FILE" in task.of("turn_ended")[0]["reason"]


def test_the_systems_authorities_may_be_a_link_into_a_store_as_on_nixos(waldo, identity):
    context, trust = identity()
    link = f"mount -t tmpfs none /etc/ssl/certs; ln -s {trust['SSL_CERT_FILE']} /etc/ssl/certs/ca-certificates.crt"
    subprocess.run([*after_mounts(link), "waldo", "start"], env=waldo.env, check=True, timeout=120)
    with Model("done", tls=context) as model:
        task = model.run(waldo)
    assert task.answer == "done", task.of("turn_ended")


def test_a_server_is_believed_only_with_its_authority(waldo, identity):
    context, trust = identity()
    with Model(call("shell", command="true"), "done", tls=context) as model:
        assert_refused(model.run(waldo), model)
        assert_refused(model.run(waldo, env=identity(file="other")[1]), model)
        assert model.run(waldo, env=trust).answer == "done"
        assert len({request.connection for request in model.requests}) == 1
        model.requests.clear()
        assert_refused(model.run(waldo), model)  # though a verified connection is still open


def test_a_certificate_must_name_the_host(waldo, identity):
    context, trust = identity("DNS:localhost")
    with Model("done", tls=context) as model:
        assert_refused(model.run(waldo, env=trust), model)
        assert model.run(waldo, env=trust | {"WALDO_BASE_URL": f"https://localhost:{model.port}/v1"}).answer == "done"


def test_a_file_of_no_certificates_trusts_nobody(waldo, workspace, identity):
    (workspace / "notes").write_text("no certificate")
    with Model("done", tls=identity()[0]) as model:
        assert_refused(model.run(waldo, env={"SSL_CERT_FILE": "notes"}), model)


def test_a_proxy_carries_a_tunnel_and_never_sees_the_key(waldo, identity):
    context, trust = identity()
    with Model(call("shell", command="true"), "done", tls=context) as model, Proxy(model.port) as proxy:
        via = {"HTTPS_PROXY": f"http://me:p%40ss@localhost:{proxy.port}"}
        assert_refused(model.run(waldo, env=via), model)
        assert model.run(waldo, env=trust | via).answer == "done"
    _, (words, headers) = proxy.heads
    assert words[:2] == ["CONNECT", f"127.0.0.1:{model.port}"]
    assert headers["proxy-authorization"] == "Basic " + base64.b64encode(b"me:p@ss").decode()
    assert KEY not in repr(headers) and KEY.encode() not in proxy.carried
    assert "proxy-authorization" not in model.requests[0].headers


def test_a_refusing_proxy_is_not_gone_around_unless_no_proxy_says_so(waldo, identity):
    context, trust = identity()
    with Model("done", tls=context) as model, Proxy(model.port, status=403) as proxy:
        env = trust | {"https_proxy": f"127.0.0.1:{proxy.port}"}
        assert "403" in model.run(waldo, env=env).of("turn_ended")[0]["reason"] and not model.requests
        assert model.run(waldo, env=env | {"NO_PROXY": "other.test,127.0.0.0/8"}).answer == "done"
    assert len(proxy.heads) == 1


def test_the_proxy_that_the_service_started_with_does_not_count(waldo, identity):
    context, trust = identity()
    with Model("done", tls=context) as model, Proxy(model.port) as proxy:
        waldo("start", env={"https_proxy": f"127.0.0.1:{proxy.port}"}, check=True)
        assert model.run(waldo, env=trust).answer == "done"
    assert not proxy.heads


def test_a_server_on_ipv6_is_reached(waldo):
    try:
        model = Model("done", address="::1")
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    with model:
        task = model.run(waldo)
    assert task.answer == "done", task.of("turn_ended")
