"""For tests that need other files in the system's folders."""

import os
import subprocess

import pytest


def after_mounts(script, spaces="m"):
    """The start of an argv whose rest runs as this user, with the mounts that the script has made."""
    if subprocess.run(["unshare", f"-r{spaces}", "true"], capture_output=True).returncode:
        pytest.skip("this user may not make namespaces")
    user = f"unshare --map-user={os.getuid()} --map-group={os.getgid()}"
    return "unshare", f"-r{spaces}", "sh", "-ec", f'{script}\nexec {user} "$@"', "sh"
