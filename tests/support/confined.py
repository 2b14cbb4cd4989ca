"""For the tests of the sandbox itself."""

import contextlib
import os
import subprocess
import uuid
from pathlib import Path

import pytest

from support.harness import alive
from support.processes import children

PRELUDE = """
import ctypes, errno, fcntl, os, signal, struct, sys
libc = ctypes.CDLL(None, use_errno=True)
def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "")
    return result
sys.excepthook = lambda kind, error, _: print(errno.errorcode.get(getattr(error, "errno", 0)) or repr(error))
"""


@pytest.fixture(params=[None, 2], ids=["newest", "linux-6.1"])
def each_abi(request, waldo):
    if request.param:
        waldo.env["WALDO_LANDLOCK_ABI"] = str(request.param)


def python(code):
    """An argv. The program prints the name of the errno that stops it."""
    return "python3", "-Sc", PRELUDE + code


def without(call, error, *argv):
    """An argv that runs `argv` with one system call failing, as on a kernel that lacks it."""
    code = f"""
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(0x7FFF0000))
call = seccomp.seccomp_syscall_resolve_name(b"{call}")
assert seccomp.seccomp_rule_add(rules, 0x50000 | {error}, call, 0) == 0 == seccomp.seccomp_load(rules)
os.execvp(sys.argv[1], sys.argv[1:])
"""
    return *python(code), *argv


def bare(waldo, *argv, cwd=None):
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 120}
    return subprocess.run(argv, cwd=cwd or waldo.workspace, env=waldo.env, start_new_session=True, **options)


class Sleepers:
    """Processes that outlast any test, found again by the length of their sleep."""

    def __init__(self):
        self.seconds = f"300.{uuid.uuid4().int % 10**12}"
        self.sleep = f"sleep {self.seconds}"

    def pids(self):
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            try:
                if (entry / "cmdline").read_text(errors="replace") == f"sleep\0{self.seconds}\0" and alive(entry.name):
                    found.append(int(entry.name))
            except OSError:
                continue
        return found


def wardens(waldo):
    """Those that have confined themselves, oldest first. One more always waits for its first command."""
    return [pid for pid in children(waldo.status()["launcher_pid"]) if is_confined_warden(pid)]


def name_of(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/comm").read_text().strip()


def is_confined_warden(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return name_of(pid) == "waldo-warden" and len(os.listdir(f"/proc/{pid}/task")) > 1
