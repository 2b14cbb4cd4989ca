"""A disk that can be filled: a tmpfs in a mount namespace that only one waldo service lives in."""

import contextlib
import os
import subprocess
from pathlib import Path

import pytest

SCRIPT = """
mount -t tmpfs -o size=$1 none "$WALDO_HOME/journals" || exit
if [ -n "$2" ]; then mkdir "$WALDO_HOME/journals/.work" && mount --bind "$WALDO_HOME/journals/.work" "$2" || exit; fi
echo mounted
setpriv --ambient-caps=-all --inh-caps=-all waldo start >&2 && echo ready && read -r _
"""


@contextlib.contextmanager
def small_disk(waldo, size, with_workspace=False):
    """Starts the service with its journals on that disk. Yields how the test sees that folder, and the workspace."""
    waldo.dir.mkdir(mode=0o700, exist_ok=True)
    (waldo.dir / "journals").mkdir()
    unshare = ["unshare", "--map-current-user", "--mount", "--keep-caps"]
    argv = [*unshare, "sh", "-c", SCRIPT, "-", str(size), str(waldo.workspace) if with_workspace else ""]
    with subprocess.Popen(argv, env=waldo.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if holder.stdout.readline() != b"mounted\n":
            pytest.skip("this system gives no mount namespace to a plain user")
        assert holder.stdout.readline() == b"ready\n", f"waldo did not start: {waldo.log()}"
        inside = Path(f"/proc/{holder.pid}/root")
        yield inside / waldo.dir.relative_to("/") / "journals", inside / waldo.workspace.relative_to("/")


def fill(folder, leaving=0):
    """Takes all of a small disk's space but `leaving` bytes."""
    (folder / ".filler").unlink(missing_ok=True)
    space = os.statvfs(folder)
    assert space.f_blocks * space.f_frsize <= 64 << 20, "this is not the small disk"
    (folder / ".filler").write_bytes(bytes(max(0, space.f_bavail * space.f_frsize - leaving)))
