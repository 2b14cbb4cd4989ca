"""A grant opens its host, port or socket, and nothing else."""

import hashlib
import os
import signal
import socket
import struct
import time

import msgpack
import pytest

from support.harness import files_below, wait_for
from support.island import REMOTE, grants, python, remote_grants

GREET = "print(create_connection((sys.argv[1], int(sys.argv[2]))).recv(99).decode())"


def greeter(island, address, family=socket.AF_INET):
    island.serve(address, lambda connection: connection.sendall(b"hello"), family)


def greet(waldo, host, port, flags, **options):
    return waldo.exec(*python(GREET), host, port, flags=flags, **options)


def test_a_grant_opens_one_name_and_port(waldo, island):
    greeter(island, (REMOTE, 7000))
    greeter(island, (REMOTE, 7001))
    flags = [*remote_grants(7000), *grants(f"{REMOTE}:7001")]
    assert greet(waldo, "pkg.test", 7000, flags).stdout == "hello\n"
    assert greet(waldo, "PKG.test.", 7000, flags).stdout == "hello\n"
    assert greet(waldo, f"::ffff:{REMOTE}", 7001, flags).stdout == "hello\n"
    denied = greet(waldo, "pkg.test", 7001, flags)
    assert "PermissionError" in denied.stderr and "--allow-host pkg.test:7001" in denied.stderr


@pytest.mark.parametrize("name, address", [("inward.test", "127.0.0.1"), ("pkg.test", REMOTE)])
def test_a_name_cannot_lead_to_a_near_address_that_was_not_granted(waldo, island, name, address):
    greeter(island, (address, 7000))
    denied = greet(waldo, name, 7000, grants(f"{name}:7000"))
    assert denied.stdout == "" and f"--allow-host {address}:7000" in denied.stderr
    assert greet(waldo, name, 7000, grants(f"{name}:7000", f"{address}:7000")).stdout == "hello\n"


def test_localhost_is_granted_by_port_in_both_families(waldo, island):
    greeter(island, ("::1", 7000), socket.AF_INET6)
    greeter(island, ("127.0.0.1", 7001))
    assert greet(waldo, "localhost", 7000, grants("localhost:7000")).stdout == "hello\n"
    assert greet(waldo, "localhost", 7001, grants("localhost:7000")).stdout == ""


@pytest.mark.parametrize("abstract", [False, True])
def test_a_granted_unix_socket_works_and_a_star_opens_none(waldo, island, home, abstract):
    name = "\0service" if abstract else str(home / "service")
    greeter(island, name, socket.AF_UNIX)
    code = python(f"s = socket(AF_UNIX); s.connect({name!r}); print(s.recv(9).decode())")
    flag = ["--allow-socket", name.replace("\0", "@")]
    assert waldo.exec(*code, flags=flag).stdout == "hello\n"
    denied = waldo.exec(*code, flags=grants("*"))
    assert denied.stdout == "" and f"socket {flag[1]}" in denied.stderr


def test_a_star_is_the_plain_network_but_for_waldos_own_sockets(waldo, island):
    greeter(island, (REMOTE, 7000))
    datagrams = island.listener((REMOTE, 7000), kind=socket.SOCK_DGRAM)
    assert greet(waldo, "pkg.test", 7000, grants("*")).stdout == "hello\n"
    waldo.exec(*python(f"socket(type=SOCK_DGRAM).sendto(b'x', ('{REMOTE}', 7000))"), flags=grants("*"), check=True)
    assert datagrams.recv(9) == b"x"

    greet(waldo, "pkg.test", 7000, remote_grants(7000), check=True)
    own = [path for path in files_below(waldo.dir) if path.is_socket()]
    assert "gate" in [path.name for path in own]
    for path in own:
        code = python(f"socket(AF_UNIX).connect({str(path)!r})")
        assert waldo.exec(*code, flags=grants("*")).returncode == 1 and island.run(*code).returncode == 0


def test_nobody_else_can_use_a_commands_way_through(waldo, island):
    server = island.listener((REMOTE, 7000))
    code = "s = create_connection(('pkg.test', 7000)); print(*s.getpeername(), flush=True); sys.stdin.read()"
    with waldo.spawn("exec", *remote_grants(7000), "--", *python(code), stdin=-1) as command:
        address, port = command.stdout.readline().split()
        assert server.accept()
        assert not island.reaches((address, int(port))) and not island.reaches((address, 7000))
        assert greet(waldo, address, 7000, []).returncode == 1

        gate = next(path for path in files_below(waldo.dir) if path.name == "gate" and path.is_socket())
        fields = {"pass": 9, "key": "0" * 64, "host": f"{REMOTE}", "port": 7000}
        for kind in "tunnel", "reach", "admit":
            frame = msgpack.packb({"kind": "request", "id": 1, "type": kind, "body": fields})
            with socket.socket(socket.AF_UNIX) as visitor:
                visitor.connect(str(gate))
                visitor.sendall(struct.pack(">I", len(frame)) + frame)
                assert msgpack.unpackb(visitor.recv(999)[4:])["body"]["code"] == "denied"


def test_a_refusal_is_connects_own_and_the_socket_can_try_again(waldo, island):
    greeter(island, (REMOTE, 7001))
    code = """
s = socket(); print(os.strerror(s.connect_ex(('pkg.test', 7000))))
s.connect(('pkg.test', 7001)); print(s.recv(9))"""
    done = waldo.exec(*python(code), flags=remote_grants(7000) + remote_grants(7001))
    assert done.stdout == "Connection refused\nb'hello'\n"


def test_a_silent_host_leaves_the_clients_own_timeout_in_charge(waldo, island):
    silent = island.listener((REMOTE, 80))
    silent.listen(0)
    island.new_socket().connect((REMOTE, 80))
    assert waldo.exec("curl", "-s", "-m", "1", "http://pkg.test", flags=remote_grants(), timeout=20).returncode == 28


def test_bytes_ends_and_resets_arrive_as_they_were_sent(waldo, island, workspace):
    data = os.urandom(2**25)
    (workspace / "data").write_bytes(data)
    left = []

    def reset(connection):
        connection.recv(1)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    island.serve((REMOTE, 7000), lambda c: c.sendall(c.makefile("rb").read()))
    island.serve((REMOTE, 7001), reset)
    island.serve((REMOTE, 7002), lambda c: left.append(c.makefile("rb").read()))
    code = """
s = create_connection(('pkg.test', 7000)); s.sendfile(open('data', 'rb')); s.shutdown(SHUT_WR)
print(hashlib.sha256(s.makefile('rb').read()).hexdigest())
s = create_connection(('pkg.test', 7001)); s.send(b'x'); s.recv(1)"""
    done = waldo.exec(*python("import hashlib" + code), flags=remote_grants(7000) + remote_grants(7001))
    assert done.stdout.strip() == hashlib.sha256(data).hexdigest() and "ConnectionResetError" in done.stderr

    waldo.sh("cat data >/dev/tcp/pkg.test/7002", flags=remote_grants(7002), check=True)
    assert wait_for(lambda: left)[0] == data


def test_a_slow_host_gets_all_that_a_command_wrote_before_it_ended(waldo, island):
    received = []

    def dawdle(connection):
        time.sleep(13)  # past the time that the gate gives an idle connection
        received.append(len(connection.makefile("rb").read()))

    island.serve((REMOTE, 7000), dawdle)
    code = """
s = create_connection(('pkg.test', 7000)); s.settimeout(0.5); sent = 0
try:
    while True: sent += s.send(bytes(65536))
except TimeoutError: print(sent)"""
    sent = int(waldo.exec(*python(code), flags=remote_grants(7000), check=True).stdout)
    assert wait_for(lambda: received) == [sent]


def test_many_connections_at_once_never_cross(waldo, island):
    island.serve((REMOTE, 7000), lambda connection: connection.sendall(connection.recv(9)))
    code = """
def echo(n):
    with create_connection(('pkg.test', 7000)) as s:
        s.send(b'%d' % n)
        return int(s.recv(9))
assert list(concurrent.futures.ThreadPoolExecutor(50).map(echo, range(400))) == list(range(400))"""
    waldo.exec(*python("import concurrent.futures" + code), flags=remote_grants(7000), check=True)


def test_a_slow_lookup_holds_up_no_other(waldo, island):
    (island.folder / "resolv.conf").write_text("nameserver 127.0.0.1\noptions timeout:30\n")
    resolver = island.listener(("127.0.0.1", 53), kind=socket.SOCK_DGRAM)
    greeter(island, (REMOTE, 7000))
    with waldo.spawn("exec", *grants("slow.test:1"), "--", *python(GREET), "slow.test", 1) as slow:
        assert b"\4slow\4test" in resolver.recv(512)
        assert greet(waldo, "pkg.test", 7000, remote_grants(7000)).stdout == "hello\n"
        assert slow.poll() is None
        slow.kill()


def test_a_running_command_keeps_its_hosts_when_the_gate_dies(waldo, island):
    greeter(island, (REMOTE, 7000))
    with waldo.spawn(
        "exec", *remote_grants(7000), "--", *python(f"print(flush=True); input(); {GREET}"), "pkg.test", 7000, stdin=-1
    ) as command:
        command.stdout.readline()
        first = waldo.status()["gate_pid"]
        os.kill(first, signal.SIGKILL)
        wait_for(lambda: waldo.status().get("gate_pid", 0) not in (0, first))
        assert command.communicate("\n")[0] == "hello\n"


def test_the_clients_proxy_is_used_unless_no_proxy_names_the_host(waldo, island):
    greeter(island, (REMOTE, 7000))
    heads = []

    def proxy(connection):
        heads.append(connection.recv(999).decode())
        connection.sendall(b"HTTP/1.1 200 OK\r\n\r\nproxied" if "dTpw" in heads[-1] else b"HTTP/1.1 407 No\r\n\r\n")

    island.serve(("127.0.0.1", 3128), proxy)
    env = {"HTTPS_PROXY": "http://u:p@localhost:3128"}
    assert greet(waldo, "far.test", 22, grants("far.test:22"), env=env).stdout == "proxied\n"
    assert heads[0].startswith("CONNECT far.test:22 HTTP/1.1\r\n")
    assert greet(waldo, "pkg.test", 7000, remote_grants(7000), env={**env, "NO_PROXY": ".test"}).stdout == "hello\n"
    assert greet(waldo, "inward.test", 22, grants("inward.test:22"), env=env).returncode == 1
    assert greet(waldo, "localhost", 3128, grants("far.test:22"), env=env).returncode == 1
    assert len(heads) == 1

    assert greet(waldo, "far.test", 22, grants("far.test:22"), env={"https_proxy": "localhost:3128"}).returncode == 1
    assert "the proxy answered 407" in waldo.log()
    assert waldo.sh("echo $HTTPS_PROXY", flags=grants("far.test"), env=env).stdout == "\n"
    assert waldo.sh("echo $HTTPS_PROXY", flags=grants("*"), env=env).stdout == env["HTTPS_PROXY"] + "\n"
