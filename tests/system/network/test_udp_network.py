"""With no grant, a session's commands exchange datagrams on the loopback, and with nobody else."""

import select
import socket

import pytest

from support.harness import call, wait_for
from support.island import REMOTE, SWAPPING, grants, python

UDP = socket.SOCK_DGRAM

ECHO = """
server = socket(AF_INET6, SOCK_DGRAM); server.bind(('::', 7000))
open('ready', 'w').close()
while True:
    data, client = server.recvfrom(65535)
    server.sendto(data.upper(), client)"""

AWAIT_ECHO = "while not os.path.exists('ready'): time.sleep(0.01)\n"

NODE = """
const socket = require('dgram').createSocket('udp4');
socket.on('message', (data, from) => {
    console.log(String(data), from.port);
    if (data == 'TWO') socket.close();
    else socket.connect(7000, '127.0.0.1', () => socket.send(['t', 'wo']));
});
socket.send('one', 7000, '127.0.0.1');"""

GO = """package main

import ("fmt"; "net")

func main() {
	reply, to := make([]byte, 9), &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 7000}
	free, _ := net.ListenUDP("udp", nil)
	free.WriteMsgUDP([]byte("one"), nil, to)
	n, from, _ := free.ReadFromUDP(reply)
	fmt.Println(string(reply[:n]), from.Port)
	tied, _ := net.DialUDP("udp", nil, to)
	tied.Write([]byte("two"))
	n, from, _ = tied.ReadFromUDP(reply)
	fmt.Println(string(reply[:n]), from.Port)
}"""


def heard(listener, wait=0):
    return bool(select.select([listener], [], [], wait)[0])


def beside_echo(waldo, *argv):
    echo = call("exec", argv=python(ECHO), background=True)
    task = waldo.play(echo, call("exec", argv=python(AWAIT_ECHO)), call("exec", argv=argv), "done")
    return str(task.results[2])


def test_a_job_answers_every_way_of_sending(waldo):
    code = """
for family, to in (AF_INET, ('127.0.0.1', 7000)), (AF_INET6, ('::1', 7000)), (AF_INET6, ('::ffff:127.0.0.1', 7000)):
    s = socket(family, SOCK_DGRAM); s.settimeout(30)
    def echoed(sent, expected):
        data, server = s.recvfrom(65535)
        assert (sent, data, server[:2]) == (len(expected), expected, to)
    echoed(s.sendto(b'', to), b'')
    echoed(s.sendto(b'x' * 60000, to), b'X' * 60000)
    echoed(s.sendmsg([b'a', b'b'], [], 0, to), b'AB')
    s.connect(to)
    echoed(s.send(b'c'), b'C')
    echoed(s.sendmsg([b'd']), b'D')
    echoed(os.write(s.fileno(), b'e'), b'E')
    echoed(os.writev(s.fileno(), [b'f', b'', b'g']), b'FG')
    assert s.sendmsg([b'hhii'], [(IPPROTO_UDP, 103, (2).to_bytes(2, sys.byteorder))]) == 4  # UDP_SEGMENT
    assert (s.recv(9), s.recv(9)) == (b'HH', b'II') and not s.getsockopt(SOL_SOCKET, SO_REUSEADDR)
print('all', 'echoed')"""
    assert "all echoed" in beside_echo(waldo, *python(code))


def test_node(waldo):
    assert r"ONE 7000\nTWO 7000" in beside_echo(waldo, "node", "-e", NODE)


def test_go(waldo, island, workspace):
    (workspace / "main.go").write_text(GO)
    env = {"PATH": waldo.env["PATH"] + ":/usr/local/go/bin", "GOCACHE": workspace.parent / "go", "CGO_ENABLED": "0"}
    built = island.run("go", "build", "main.go", cwd=workspace, env=env, timeout=600)
    assert built.returncode == 0, built.stderr
    assert r"ONE 7000\nTWO 7000" in beside_echo(waldo, "./main")


def test_another_sessions_socket_is_outside(waldo, workspace):
    with waldo.spawn("exec", "--", *python(ECHO)) as server:
        wait_for((workspace / "ready").exists)
        refused = waldo.exec(*python("socket(type=SOCK_DGRAM).sendto(b'x', ('127.0.0.1', 7000))"))
        assert "PermissionError" in refused.stderr and "--allow-host '*'" in refused.stderr
        server.kill()


@pytest.mark.parametrize(
    ("listens", "code"),
    [
        (
            "127.0.0.1",
            "own = socket(type=SOCK_DGRAM); own.bind(('127.0.0.2', 7000)); s.sendto(b'x', ('0.0.0.0', 7000))",
        ),
        ("127.0.0.1", "os.write(os.dup((s.connect(('127.0.0.1', 7000)), s.fileno())[1]), b'x')"),
        ("::", "s.sendto(b'x', ('127.0.0.1', 7000))"),
        (
            REMOTE,
            f"s.bind(('', 7001)); s.connect(('127.0.0.1', 7001)); s.dup().sendmsg([b'x'], [], 0, ('{REMOTE}', 7000))",
        ),
        (
            REMOTE,
            f"s.sendmsg([b'x'], [(0, 8, bytes(4) + inet_aton('{REMOTE}') * 2)], 0, ('{REMOTE}', 7000))",
        ),
    ],
)
def test_a_socket_that_works_reaches_no_outsider(waldo, island, listens, code):
    listener = island.listener((listens, 7000), socket.AF_INET6 if ":" in listens else socket.AF_INET, UDP)
    argv = python(f"s = socket(type=SOCK_DGRAM); {code}")
    assert "[Errno" in waldo.exec(*argv).stderr and not heard(listener)
    island.run(*argv)
    assert heard(listener, 10)


def test_swapping_the_address_during_a_send_gains_nothing(waldo, island):
    outside = island.listener(("127.0.0.1", 7001), kind=UDP)
    code = f"""
own = socket(type=SOCK_DGRAM); own.bind(('127.0.0.1', 7000))
{SWAPPING}
print(sorted({{ctypes.CDLL(None).sendto(own.fileno(), b'x', 1, 0, name, 16) for _ in range(300)}}))"""
    wait_for(lambda: waldo.exec(*python(code)).stdout == "[-1, 1]\n" or heard(outside), timeout=120)
    assert not heard(outside)
    wait_for(lambda: island.run(*python(code)) and heard(outside), timeout=120)


def test_a_command_cannot_share_an_outsiders_port_or_hear_before_it_is_bound(waldo, island):
    outside = island.new_socket(kind=UDP)
    outside.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    outside.bind(("0.0.0.0", 7000))
    share = python(
        "s = socket(type=SOCK_DGRAM); s.setsockopt(SOL_SOCKET, SO_REUSEADDR, 1); s.bind(('127.0.0.1', 7000))"
    )
    assert "in use" in waldo.exec(*share).stderr and island.run(*share).returncode == 0
    accept_all = (
        "rule = ctypes.c_uint64(0xFFFF << 32 | 6); program = (ctypes.c_size_t * 2)(1, ctypes.addressof(rule))\n"
    )
    attach = accept_all + "socket({}, SOCK_DGRAM).setsockopt(SOL_SOCKET, 26, bytes(program))"
    assert "PermissionError" in waldo.exec(*python(attach.format("AF_INET"))).stderr
    waldo.exec(*python(attach.format("AF_NETLINK")), check=True)


@pytest.mark.parametrize(("flags", "first"), [([], "local"), (grants("*"), "remote")])
@pytest.mark.parametrize("then", ["", "ctypes.CDLL(None).connect(s.fileno(), bytes(16), 16);"], ids=["bound", "reset"])
def test_a_socket_hears_the_loopback_and_no_further(waldo, island, flags, first, then):
    code = f"s = socket(type=SOCK_DGRAM); s.bind(('', 7000)); {then} print(flush=True); print(s.recv(9).decode())"
    with waldo.spawn("exec", *flags, "--", *python(code)) as server:
        server.stdout.readline()
        client = island.new_socket(kind=UDP)
        client.sendto(b"remote", (REMOTE, 7000))
        client.sendto(b"local", ("127.0.0.1", 7000))
        assert server.stdout.readline() == first + "\n"


def test_a_probe_for_a_route_is_no_denial_until_it_sends(waldo, island):
    listener = island.listener((REMOTE, 7000), kind=UDP)
    probe = f"""
socket(AF_INET6, SOCK_DGRAM).connect_ex(('2001:db8::1', 443))
s = socket(type=SOCK_DGRAM); s.connect(('{REMOTE}', 7000)); print(s.getsockname()[0])
"""
    done = waldo.exec(*python(probe + "sys.exit(1)"))
    assert (done.stdout, done.stderr) == ("127.0.0.1\n", "")
    assert "--allow-host '*'" in waldo.exec(*python(probe + "s.send(b'x')")).stderr and not heard(listener)


@pytest.mark.parametrize(("port", "hinted"), [(123, True), (443, False)])
def test_a_datagram_for_a_name_is_refused_and_http3_gets_no_hint(waldo, port, hinted):
    refused = waldo.exec(*python(f"socket(type=SOCK_DGRAM).sendto(b'x', ('time.test', {port}))")).stderr
    assert "PermissionError" in refused and ("--allow-host '*'" in refused) == hinted


@pytest.mark.parametrize("family", ["AF_INET", "AF_INET6"])
def test_a_resolver_that_never_connects_is_answered_as_if_by_its_server(waldo, island, family):
    resolver = island.listener((REMOTE, 53), kind=UDP)
    query = b"\0\1\1\0\0\1" + bytes(6) + b"\6canary\4test\0\0\1\0\1"
    code = f"""
s = socket({family}, SOCK_DGRAM); server = ('::ffff:' * (s.family == AF_INET6) + '{REMOTE}', 53)
s.bind(('', 0)); s.settimeout(30); s.sendto({query}, server); s.sendmsg([{query}], [], 0, server)
for reply, *_, sender in s.recvfrom(512), s.recvmsg(512):
    assert sender[:2] == server and reply[:2] == b'\\0\\1'
socket().connect((inet_ntoa(reply[-4:]), 80))"""
    assert "--allow-host canary.test" in waldo.exec(*python(code)).stderr and not heard(resolver)


def test_other_files_under_the_numbers_of_udp_sockets_are_written_as_usual(waldo):
    code = """
for number in range(896, 1024):
    os.dup2(1, number)
os.write(1000, b'a'); os.writev(1023, [b'b'])
s = socket(type=SOCK_DGRAM); s.bind(('127.0.0.1', 0)); s.sendto(b'c', s.getsockname())
os.write(1023, s.recv(9))"""
    assert waldo.exec(*python(code)).stdout == "abc"


def test_a_command_cannot_keep_its_warden_waiting_for_its_turn(waldo):
    code = f"""
import fcntl, glob
folders = glob.glob('{waldo.dir}/**/commons/*', recursive=True)
for path in folders + [file for folder in folders for file in glob.glob(folder + '/*')]:
    try:
        fcntl.flock(os.open(path, os.O_RDONLY), fcntl.LOCK_EX)
    except PermissionError:
        pass
import signal; signal.alarm(20)
socket(type=SOCK_DGRAM).bind(('', 0))
print(len(folders) > 0)"""
    assert waldo.exec(*python("socket(type=SOCK_DGRAM).bind(('', 0))" + code)).stdout == "True\n"
