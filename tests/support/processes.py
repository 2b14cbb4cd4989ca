"""What /proc tells of the processes that a test started."""

import contextlib
import os
from pathlib import Path


def children(pid):
    found = []
    gone = contextlib.suppress(FileNotFoundError, ProcessLookupError)
    with gone:
        for task in Path(f"/proc/{pid}/task").iterdir():
            with gone:
                found += map(int, (task / "children").read_text().split())
    return found


def descendants(pid):
    return [each for child in children(pid) for each in [child, *descendants(child)]]


def status_field(pid, name):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return int(next(line for line in lines if line.startswith(f"{name}:")).split()[1])


def peak_memory(pid):
    return status_field(pid, "VmHWM") << 10


def own_kib(pid):
    """Anonymous memory, since the pages of files come and go with the machine's load."""
    return status_field(pid, "RssAnon")


def resident_kib(pid):
    return status_field(pid, "VmRSS")


def descriptors(pid):
    """A process that may not dump core hides the list, but since Linux 6.2 not its length."""
    return os.stat(f"/proc/{pid}/fd").st_size or len(os.listdir(f"/proc/{pid}/fd"))
