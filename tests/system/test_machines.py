"""Machines unlike this one, as far as a filter or a mount can imitate them."""

import errno
import json
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from support.confined import python, without
from support.harness import BIN, running_waldo
from support.mounts import after_mounts

WSL = {"WSL_DISTRO_NAME": "Ubuntu"}

# As WSL's init does, it keeps the listener of a filter that all its descendants inherit.
UNDER_A_LISTENER = python("""
import subprocess
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(0x7FFF0000))
call = seccomp.seccomp_syscall_resolve_name(b"acct")
assert seccomp.seccomp_rule_add(rules, 0x7FC00000, call, 0) == 0 == seccomp.seccomp_load(rules)
subprocess.run(sys.argv[1:])""")


def doctor(waldo, *before, env=None):
    options = {"env": {**waldo.env, **waldo.script("hello"), **(env or {})}, "cwd": waldo.workspace, "timeout": 120}
    done = subprocess.run([*before, "waldo", "doctor", "--json"], capture_output=True, **options)
    assert done.stdout, done.stderr
    return {check["name"]: check for check in json.loads(done.stdout)["checks"]}


@pytest.mark.parametrize(("env", "remedy"), [(WSL, "networkingMode=NAT"), ({}, "outside that sandbox")])
def test_the_doctor_names_what_traps_calls_already(waldo, env, remedy):
    checks = doctor(waldo, *UNDER_A_LISTENER, env=env)
    assert checks["tier"]["status"] == checks["kernel"]["status"] == "failed" and remedy in checks["kernel"]["remedy"]
    assert ("mirrored" in checks["kernel"]["detail"]) == bool(env)


@pytest.mark.parametrize(("env", "status"), [(WSL, "warning"), ({}, "ok")])
def test_the_doctor_warns_of_a_workspace_on_a_windows_drive(waldo, env, status):
    checks = doctor(waldo, *after_mounts("mount -t tmpfs none /mnt; mkdir -p /mnt/c/app; cd /mnt/c/app"), env=env)
    assert checks["workspace"]["status"] == status and "/mnt/c/app" in checks["workspace"]["detail"]


@pytest.mark.parametrize(("scope", "remedy"), [(1, ""), (2, "sudo sysctl"), (3, "restart the machine")])
def test_the_doctor_names_a_ptrace_scope_that_is_too_high(waldo, scope, remedy):
    waldo("start", check=True)
    yama = f"cd /proc/sys; mount -t tmpfs none kernel; mkdir kernel/yama; echo {scope} >kernel/yama/ptrace_scope; cd -"
    kernel = doctor(waldo, *after_mounts(f"({yama}) >&2"))["kernel"]
    assert kernel["status"] == ("failed" if remedy else "ok") and remedy in kernel.get("remedy", "")


def test_the_doctor_names_the_snaps_that_a_command_would_run(waldo, home):
    (home / "snap/bin").mkdir(parents=True)
    (home / "usr").mkdir()
    (home / "usr/snap").touch(0o755)
    for name in ("sh", "some-compiler"):
        (home / "snap/bin" / name).symlink_to(home / "usr/snap")
    snaps = doctor(waldo, env={"PATH": f"{waldo.env['PATH']}:{home}/snap/bin"})["snaps"]
    assert snaps["status"] == "warning" and snaps["detail"].endswith("cannot run some-compiler")


@pytest.mark.parametrize("place", ["tools", "home/tools", "home/.local/waldo"])
def test_the_doctor_passes_wherever_waldo_is_installed(home, place):
    with running_waldo(home, Path(shutil.copytree(BIN, home.parent / place))) as waldo:
        checks = doctor(waldo)
    assert checks["execute"]["status"] == checks["sockets"]["status"] == "ok"


def test_the_doctor_fails_where_no_socket_works(waldo):
    no_loopback = after_mounts("true", spaces="n")
    sockets = doctor(waldo, *no_loopback)["sockets"]
    assert sockets["status"] == "failed" and "TCP" in sockets["detail"]


@pytest.fixture
def in_docker(waldo):
    """Docker's default profile refuses this call to a container that lacks CAP_SYS_PTRACE."""
    start = without("pidfd_getfd", errno.EPERM, "waldo", "start")
    subprocess.run(start, env=waldo.env, capture_output=True, check=True, timeout=120)
    assert waldo.exec(*python("checked(libc.syscall(438, os.pidfd_open(os.getpid()), 0, 0))")).stdout == "EPERM\n"
    return waldo


def test_in_docker_the_doctor_passes(in_docker):
    assert all(check["status"] != "failed" for check in doctor(in_docker).values())


def test_in_docker_sockets_work_and_end_when_they_are_closed(in_docker):
    code = """
from socket import *
server = create_server(('127.0.0.1', 0)); server.listen(9); place = server.getsockname()
client = create_connection(place); accepted = server.accept()[0]
assert client.connect_ex(place) == errno.EISCONN
client.close(); server.close()
assert accepted.recv(1, MSG_DONTWAIT) == b'' and socket().connect_ex(place) == errno.ECONNREFUSED
for kind in SOCK_STREAM, SOCK_DGRAM:
    with socket(type=kind) as first:
        first.bind(('127.0.0.1', 0)); place = first.getsockname()
    socket(type=kind).bind(place)
passed = socket(); passed.bind(('127.0.0.1', 0))
if os.fork():
    passed.close(); os.wait()
else:
    socket().bind(('127.0.0.1', 0)); passed.listen()
    print(if_nameindex()[0][1], socket().connect_ex(passed.getsockname()))"""
    assert in_docker.exec(*python(code)).stdout == "lo 0\n"


def test_in_docker_an_outside_server_takes_a_grant(in_docker):
    with socket.create_server(("127.0.0.1", 0)) as outside:
        port = outside.getsockname()[1]
        script = f": </dev/tcp/127.0.0.1/{port}"
        assert f"--allow-host 127.0.0.1:{port}" in in_docker.sh(script).stderr
        in_docker.sh(script, flags=["--allow-host", f"127.0.0.1:{port}"], check=True)


def test_in_docker_terminals_and_signals_by_descriptor_work(in_docker):
    code = """
master, terminal = os.openpty(); os.write(master, b'typed\\n'); print(os.read(terminal, 5))
child = os.fork() or signal.pause()
signal.pidfd_send_signal(os.pidfd_open(child), signal.SIGTERM); print(os.wait()[1])"""
    assert in_docker.exec(*python(code)).stdout == "b'typed'\n15\n"
