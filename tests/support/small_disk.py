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
def mounted(waldo, script, size, workspace):
    waldo.dir.mkdir(mode=0o700, exist_ok=True)
    (waldo.dir / "journals").mkdir()
    unshare = ["unshare", "--map-current-user", "--mount", "--keep-caps"]
    argv = [*unshare, "sh", "-c", script, "-", str(size), str(workspace)]
    with subprocess.Popen(argv, env=waldo.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if holder.stdout.readline() != b"mounted\n":
            pytest.skip("this system gives no mount namespace to a plain user")
        yield holder


@contextlib.contextmanager
def small_disk(waldo, size, with_workspace=False):
    """Starts the service with its journals on that disk. Yields how the test sees that folder, and the workspace."""
    with mounted(waldo, SCRIPT, size, waldo.workspace if with_workspace else "") as holder:
        assert holder.stdout.readline() == b"ready\n", f"waldo did not start: {waldo.log()}"
        inside = Path(f"/proc/{holder.pid}/root")
        yield inside / waldo.dir.relative_to("/") / "journals", inside / waldo.workspace.relative_to("/")


def fill(folder, leaving=0):
    """Takes all of a small disk's space but `leaving` bytes."""
    (folder / ".filler").unlink(missing_ok=True)
    space = os.statvfs(folder)
    assert space.f_blocks * space.f_frsize <= 64 << 20, "this is not the small disk"
    (folder / ".filler").write_bytes(bytes(max(0, space.f_bavail * space.f_frsize - leaving)))


WHOLE_SCRIPT = """
mount -t tmpfs -o size=$1,mode=700 none "$HOME" && mkdir "$2" && echo mounted && read -r _
"""


@contextlib.contextmanager
def all_on_a_small_disk(waldo, size):
    """The workspace and all of waldo's state, with the CLI run in there too. Yields how the test sees the workspace."""
    with mounted(waldo, WHOLE_SCRIPT, size, waldo.workspace) as holder:
        programs, waldo.programs = waldo.programs, waldo.home.parent / "inside"
        waldo.programs.mkdir()
        enter = f"nsenter -t {holder.pid} -U -m --preserve-credentials env -C {waldo.workspace}"
        (waldo.programs / "waldo").write_text(f'#!/bin/sh\nexec {enter} {programs}/waldo "$@"\n')
        (waldo.programs / "waldo").chmod(0o700)
        try:
            yield Path(f"/proc/{holder.pid}/root") / waldo.workspace.relative_to("/")
        finally:
            waldo("stop")
            waldo.programs = programs
