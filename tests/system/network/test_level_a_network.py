"""With no grant, nothing leaves, and a session reaches only its own servers."""

import select
import socket

import pytest

from support.harness import call, wait_for
from support.island import REMOTE, SWAPPING, grants, python

UDP = socket.SOCK_DGRAM


def heard(listener, wait=0):
    return bool(select.select([listener], [], [], wait)[0])


def check_guard(waldo, island, listener, code):
    """The code reaches the listener unconfined, and not confined. Returns the confined run."""
    confined = waldo.exec(*python(code))
    assert confined.returncode == 1 and "[Errno" in confined.stderr and not heard(listener), confined.stderr
    free = island.run(*python(code))
    assert heard(listener, 10), free.stderr
    return confined


@pytest.mark.parametrize(
    ("listens", "code"),
    [
        (REMOTE, f"socket().connect(('{REMOTE}', 7000))"),
        (REMOTE, f"socket(AF_INET6).connect(('::ffff:{REMOTE}', 7000))"),
        (REMOTE, f"socket().sendto(b'x', MSG_FASTOPEN, ('{REMOTE}', 7000))"),
        (REMOTE, f"socket().sendmsg([b'x'], [], MSG_FASTOPEN, ('{REMOTE}', 7000))"),
        ("127.0.0.1", "socket().connect(('127.0.0.1', 7000))"),
        ("127.0.0.1", "socket().connect(('0.0.0.0', 7000))"),
        ("0.0.0.0", "socket().connect(('127.87.0.1', 7000))"),
        ("127.0.0.1", "own = create_server(('127.0.0.2', 7000)); socket().connect(('127.0.0.1', 7000))"),
        ("::1", "socket(AF_INET6).connect(('::1', 7000))"),
        ("::", "socket().connect(('127.0.0.1', 7000))"),
    ],
)
def test_no_connection_reaches_an_outside_server(waldo, island, listens, code):
    listener = island.listener((listens, 7000), socket.AF_INET6 if ":" in listens else socket.AF_INET)
    check_guard(waldo, island, listener, code)


@pytest.mark.parametrize("host", [REMOTE, "127.0.0.1", "::1"])
@pytest.mark.parametrize(
    "send",
    [
        "s.sendto(b'x', to)",
        "s.sendmsg([b'x'], [], 0, to)",
        "s.connect(to); os.write(s.fileno(), b'x')",
        "s.bind(('', 0)); ctypes.CDLL(None).connect(s.fileno(), bytes(16), 16); s.sendmsg([b'x'], [], 0, to)",
    ],
)
def test_no_udp_is_sent(waldo, island, host, send):
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = island.listener((host, 7000), family, UDP)
    check_guard(waldo, island, listener, f"s = socket({family:d}, SOCK_DGRAM); to = ('{host}', 7000); {send}")


def test_no_lookup_leaves_and_the_denial_names_the_host(waldo, island):
    resolver = island.listener(("127.0.0.1", 53), kind=UDP)
    confined = check_guard(waldo, island, resolver, "create_connection(('canary' + '.test', 80))")
    assert "--allow-host canary.test" in confined.stderr


def test_a_denial_names_the_address_and_port(waldo, island):
    island.listener(("127.0.0.1", 7000))
    assert "--allow-host 127.0.0.1:7000" in waldo.sh("echo >/dev/tcp/127.0.0.1/7000").stderr
    closed = waldo.sh("echo >/dev/tcp/127.0.0.1/7001").stderr
    assert "Connection refused" in closed and "--allow-host" not in closed


@pytest.mark.parametrize(
    "code",
    [
        "socket(AF_INET, SOCK_STREAM, IPPROTO_MPTCP)",
        "socket(AF_INET, SOCK_DGRAM, IPPROTO_UDPLITE)",
        "socket().setsockopt(IPPROTO_TCP, 30, 1)  # TCP_FASTOPEN_CONNECT",
        "socket(AF_UNIX, SOCK_RAW)",
        "socketpair(AF_UNIX, SOCK_RAW)",
        "socket(AF_NETLINK, SOCK_RAW, NETLINK_USERSOCK)",
        "socket().setsockopt(SOL_SOCKET, SO_BINDTODEVICE, b'near')",
        "socket().setsockopt(IPPROTO_IP, IP_OPTIONS, bytes([1, 1, 1, 0]))",
        f"socket(type=SOCK_DGRAM).setsockopt(0, IP_ADD_MEMBERSHIP, inet_aton('239.0.0.1') + inet_aton('{REMOTE}'))",
        f"socket().bind(('{REMOTE}', 0))",
    ],
)
def test_other_ways_onto_the_wire_are_refused(waldo, island, code):
    if island.run(*python(code)).returncode:
        pytest.skip("this kernel refuses it anyway")
    assert waldo.exec(*python(code)).returncode == 1


@pytest.mark.parametrize(
    "kind, code",
    [
        (socket.SOCK_STREAM, "socket(AF_UNIX).connect(to)"),
        (UDP, "socket(AF_UNIX, SOCK_DGRAM).sendto(b'x', to)"),
        (UDP, "socket(AF_UNIX, SOCK_DGRAM).sendmsg([b'x'], [], 0, to)"),
        (UDP, "a, b = socketpair(AF_UNIX, SOCK_DGRAM); b.close(); a.sendmsg([b'x'], [], 0, to)"),
    ],
)
@pytest.mark.parametrize("abstract", [False, True])
def test_no_outside_unix_socket_is_reached(waldo, island, workspace, kind, code, abstract):
    name = "\0outside" if abstract else str(workspace / "outside")
    check_guard(waldo, island, island.listener(name, socket.AF_UNIX, kind), f"to = {name!r}; {code}")


def test_an_outside_socket_that_takes_the_place_of_ours_is_not_ours(waldo, island, workspace):
    code = "socket(AF_UNIX).bind('s'); os.unlink('s'); print(flush=True); input(); socket(AF_UNIX).connect('s')"
    with waldo.spawn("exec", "--", *python(code), stdin=-1) as command:
        command.stdout.readline()
        listener = island.listener(str(workspace / "s"), socket.AF_UNIX)
        assert "PermissionError" in command.communicate("\n")[1] and not heard(listener)


def test_swapping_the_address_during_connect_gains_nothing(waldo, island):
    outside = island.listener(("127.0.0.1", 7001))
    code = f"""
own = create_server(('127.0.0.1', 7000), backlog=4096)
{SWAPPING}
results = set()
for _ in range(int(sys.argv[1])):
    with socket() as s:
        results.add(ctypes.CDLL(None).connect(s.fileno(), name, 16))
print(sorted(results))"""
    # On a busy machine the swapping thread may get no turn in a whole run.
    wait_for(lambda: waldo.exec(*python(code), 300).stdout == "[-1, 0]\n" or heard(outside), timeout=120)
    assert not heard(outside)
    wait_for(lambda: island.run(*python(code), 100) and heard(outside), timeout=120)


@pytest.mark.parametrize("flags, exposed", [([], False), (grants("*"), True)])
@pytest.mark.parametrize(
    "listen", ["s = socket(); s.bind(('', 0))", "s = socket(AF_INET6); s.bind(('::', 0))", "s = socket()"]
)
def test_a_server_is_on_the_real_loopback_and_no_further(waldo, island, listen, flags, exposed):
    code = f"{listen}; s.listen(); print(s.getsockname()[1], flush=True); sys.stdin.read()"
    with waldo.spawn("exec", *flags, "--", *python(code), stdin=-1) as server:
        port = int(server.stdout.readline())
        assert island.reaches(("127.0.0.1", port))
        assert island.reaches((REMOTE, port)) == exposed


def test_a_command_cannot_share_the_port_of_an_outside_server(waldo, island):
    island.listener(("0.0.0.0", 7000))
    code = python("create_server(('127.0.0.1', 7000), reuse_port=True)")
    assert "in use" in waldo.exec(*code).stderr and island.run(*code).returncode == 0


SERVERS = """
servers = [create_server(('', 7000)), create_server('own', family=AF_UNIX), create_server('\\0own', family=AF_UNIX)]
open('ready', 'w').close()
while True:
    select.select(servers, [], [])[0][0].accept()[0].send(b'hello')"""

CLIENTS = """
while not os.path.exists('ready'):
    time.sleep(0.01)
for family, name in (AF_INET, ('localhost', 7000)), (AF_UNIX, 'own'), (AF_UNIX, '\\0own'):
    s = socket(family)
    print(s.connect_ex(name) and 'no' or s.recv(5).decode(), end=' ')"""


def test_a_sessions_commands_reach_each_other(waldo):
    task = waldo.play(call("exec", argv=python(SERVERS), background=True), call("exec", argv=python(CLIENTS)), "done")
    assert "hello hello hello" in str(task.results[1])


def test_another_sessions_servers_are_outside(waldo, workspace):
    with waldo.spawn("exec", "--", *python(SERVERS)) as server:
        wait_for((workspace / "ready").exists)
        assert waldo.exec(*python(CLIENTS)).stdout == "no no no "
        server.kill()


def test_everyday_uses_of_sockets_work_with_no_denial(waldo):
    code = """
a, b = socketpair(AF_UNIX, SOCK_DGRAM)
a.send(b'one'); send_fds(a, [b'two'], [0])
assert (b.recv(9), recv_fds(b, 9, 1)[0]) == (b'one', b'two')
for name in '', '\\0' + 'x' * 107, os.path.abspath('s'):
    with create_server(name, family=AF_UNIX) as server:
        socket(AF_UNIX).connect(server.getsockname())
log = socket(AF_UNIX, SOCK_DGRAM); log.bind('log')
socket(AF_UNIX, SOCK_DGRAM).sendto(b'line', 'log')
assert log.recv(9) == b'line'
held = socket(AF_INET, SOCK_DGRAM); held.bind(('', 0))
assert (1, 'lo') in if_nameindex() and getaddrinfo('localhost', 80) and getfqdn()
with create_server(('', 0)) as server:
    create_connection(('localhost', server.getsockname()[1]), timeout=30)"""
    done = waldo.exec(*python(code))
    assert done.returncode == 0 and "--allow" not in done.stderr, done.stderr


def test_a_connect_that_blocks_does_not_stall_the_warden(waldo):
    code = "s = create_server('full', family=AF_UNIX, backlog=0)\nwhile True: socket(AF_UNIX).connect('full')"
    assert waldo.exec(*python(code), flags=["--timeout", "1"], timeout=30).returncode == 124
