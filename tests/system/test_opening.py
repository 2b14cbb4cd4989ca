"""The warden opens files in a command's place, and must answer as the kernel does."""

import json
import subprocess
import sys

import pytest

PRELUDE = """
import ctypes, errno, fcntl, json, os, resource, stat, struct
from os import O_CREAT, O_DIRECTORY, O_EXCL, O_NOFOLLOW, O_NONBLOCK, O_PATH, O_RDONLY, O_RDWR, O_TRUNC, O_WRONLY
libc = ctypes.CDLL(None, use_errno=True)
here, seen = os.getcwd(), {}
os.makedirs("top/sub/deep")
os.mkdir("top/blind", 0o311)
for name in ("file", "top/file", "top/sub/file", "top/locked"):
    with open(name, "w") as file:
        file.write(name)
os.chmod("top/locked", 0)
links = {"near": "sub/file", "folder": "sub", "up": "../file", "rooted": "/file", "whole": f"{here}/file",
         "loop": "loop", "dangling": "sub/made", "chain": "dangling", "away": "../made", "lost": "/nowhere/made"}
for name, target in links.items():
    os.symlink(target, f"top/{name}")
top = os.open("top", O_PATH)
os.dup2(os.open("file", O_RDONLY), 0)

def note(case, fd):
    if fd < 0:
        seen[case] = errno.errorcode[ctypes.get_errno()]
    else:
        where = os.readlink(f"/proc/self/fd/{fd}").replace(here, "").replace(str(os.getpid()), "PID").partition(":")[0]
        kept = fcntl.fcntl(fd, fcntl.F_GETFL) & ~(O_NOFOLLOW | O_DIRECTORY | O_PATH | 0o100000)
        seen[case] = f"{where} {kept:o} {os.get_inheritable(fd)}"
        os.close(fd)
    for made in ("made", "top/made", "top/new", "top/sub/made"):
        if os.path.lexists(made):
            seen[case] += f" made {made} {os.stat(made).st_mode:o}"
            os.remove(made)

PATHS = ["file", "file/", "sub", "sub/", "sub/deep/../file", ".", "..", "../file", "../top/file", "/file",
         "new", "new/", "none/new", "", "folder/file", "folder/", "locked", "n" * 300, "/dev/null", "/dev/stdin",
         "/dev/tty", "/usr/bin/env", "/usr/none", "/proc/self/status", "/proc/thread-self/status", "/proc/self/fd/0",
         "/proc/self/cwd/file", *links]
"""

OPEN = """
os.mkfifo("pipe")
os.mkfifo("gone")
held = [os.open("pipe", O_RDWR), os.open("gone", O_RDWR), os.pipe()[0], os.memfd_create("m")]
held.append(os.open("old", O_CREAT | O_RDWR))
os.remove("gone")
os.remove("old")
for path in [*PATHS, "blind", "../pipe", "/proc/mounts", "/proc/self/environ", *(f"/dev/fd/{fd}" for fd in held)]:
    for flags in (0, O_NONBLOCK, O_NOFOLLOW, os.O_NOATIME, os.O_DIRECT, os.O_CLOEXEC, os.O_APPEND, os.O_SYNC, O_EXCL):
        if (path, flags) != ("/dev/tty", os.O_NOATIME):  # which fails, for either of two reasons
            note(f"{path} {flags:o}", libc.openat(top, path.encode(), flags))
note("no folder", libc.openat(999, b"file", 0))
note("not a folder", libc.openat(0, b"file", 0))
resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
note("no room", libc.openat(top, b"file", 0))
print(json.dumps(seen))
"""

OPENAT2 = """
NO_XDEV, NO_MAGICLINKS, NO_SYMLINKS, BENEATH, IN_ROOT, CACHED = (1 << bit for bit in range(6))
def openat2(at, path, flags, limits, mode=0, more=b""):
    how = struct.pack("QQQ", flags, mode, limits) + more
    return libc.syscall(437, at, path.encode(), how, ctypes.c_size_t(len(how)))

for limits in (0, NO_XDEV, NO_MAGICLINKS, NO_SYMLINKS, BENEATH, IN_ROOT, BENEATH | NO_SYMLINKS, BENEATH | IN_ROOT):
    for path in PATHS:
        # GNU tar asks for folders with the last two, and BENEATH.
        for flags in (O_RDONLY, O_NOFOLLOW, O_DIRECTORY, O_PATH | O_DIRECTORY, O_PATH | O_DIRECTORY | O_NOFOLLOW):
            note(f"{path} {flags:o} {limits}", openat2(top, path, flags, limits))
        for flags in (O_WRONLY, O_RDWR | O_CREAT, O_WRONLY | O_CREAT | O_EXCL):
            if not path.startswith(("/proc/", "/usr/")):
                note(f"{path} {flags:o} {limits}", openat2(top, path, flags, limits, 0o640 if flags & O_CREAT else 0))
for folder in ("/proc", f"/proc/{os.getpid()}"):
    for path in ("self/status", "/self/status", "/status", "/../version", "../version"):
        for limits in (BENEATH, IN_ROOT):
            note(f"{len(folder) > 5} {path} {limits}", openat2(os.open(folder, O_PATH), path, O_RDONLY, limits))
note("cached", openat2(top, "file", O_RDONLY, CACHED))
note("cached and new", openat2(top, "new", O_CREAT, CACHED))
note("unknown limit", openat2(top, "file", O_RDONLY, 1 << 30))
note("stray mode", openat2(top, "file", O_RDONLY, 0, 0o600))
note("longer", openat2(top, "file", O_RDONLY, 0, more=bytes(8)))
note("newer", openat2(top, "file", O_RDONLY, 0, more=b"1" * 8))
note("no folder", openat2(999, "file", O_RDONLY, BENEATH))
"""


def bare_and_confined(waldo, home, script):
    (home / "bare").mkdir()
    argv = [sys.executable, "-c", PRELUDE + script]
    bare = subprocess.run(argv, cwd=home / "bare", stdout=subprocess.PIPE, start_new_session=True, check=True)
    return json.loads(bare.stdout), json.loads(waldo.exec(*argv, check=True).stdout)


@pytest.mark.parametrize("script", [OPEN, OPENAT2 + "print(json.dumps(seen))"], ids=["openat", "openat2"])
def test_an_open_ends_as_it_does_outside(waldo, home, script):
    bare, confined = bare_and_confined(waldo, home, script)
    differing = [f"{case}: {bare[case]}, not {confined[case]}" for case in bare if bare[case] != confined[case]]
    assert not differing, "\n".join(differing)
    assert {"ELOOP", "ENOENT", "ENOTDIR", "EACCES", "/top/sub/file 0 True"} <= set(bare.values())


def test_a_handle_that_the_warden_cannot_give_sends_the_caller_to_openat(waldo):
    cases = 'for path in ("blind", "locked", "near"): note(path, openat2(top, path, O_PATH | O_NOFOLLOW, BENEATH))'
    script = f"{PRELUDE}{OPENAT2}seen.clear()\n{cases}\nprint(*seen.values())"
    assert waldo.exec(sys.executable, "-c", script, check=True).stdout.split() == ["ENOSYS"] * 3
