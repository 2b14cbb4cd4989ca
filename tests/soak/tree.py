"""The processes below this one. It adopts orphans, so none can stray out of sight, and none is another's."""

import contextlib
import ctypes
import os
from pathlib import Path

from support.harness import alive, wait_for
from support.processes import children, descendants

PR_SET_CHILD_SUBREAPER = 36
SERVICES = ("waldo-hands", "waldo-launcher", "waldo-brain", "waldo-gate")


def adopt_orphans():
    assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0


def names():
    found = {}
    for pid in filter(alive, descendants(os.getpid())):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            found[pid] = Path(f"/proc/{pid}/comm").read_text().strip()
    return found


def find(name):
    """The highest in the tree, since a child has its parent's name for a moment."""
    return next((pid for pid, its_name in names().items() if its_name == name), None)


def strays(allowed):
    """All but one hands, and below it one each of its services, and wardens with no command."""
    for pid in children(os.getpid()):
        with contextlib.suppress(ChildProcessError):
            os.waitpid(pid, os.WNOHANG)
    found = names()
    hands = find("waldo-hands") if allowed else None
    family = [pid for pid in (hands, *descendants(hands)) if pid in found] if hands else []
    for name in allowed:
        found.pop(next((pid for pid in family if found.get(pid) == name), None), None)
    return {pid: name for pid, name in found.items() if not (pid in family and "warden" in name)}


def settle(allowed=SERVICES):
    try:
        wait_for(lambda: not strays(allowed), timeout=60)
    except AssertionError:
        raise AssertionError(f"stray processes: {strays(allowed)}") from None
