"""Machines unlike this one, as far as a filter or a mount can imitate them."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from support.confined import python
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
