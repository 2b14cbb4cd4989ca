"""What a run does about a skipped test, shown on a small suite with this one's conftest.py."""

import os
import shutil
import subprocess
import sys

import pytest

from support.harness import ROOT

WAYS = {
    "in the test": "def test_wire(): pytest.skip('no namespaces')",
    "by a mark": "@pytest.mark.skip(reason='no namespaces')\ndef test_wire(): pass",
    "of a whole file": "pytest.skip('no namespaces', allow_module_level=True)",
}


@pytest.mark.parametrize("flags", [[], ["-n", "1"]], ids=["alone", "side-by-side"])
@pytest.mark.parametrize("way", WAYS)
def test_a_skip_is_told_and_fails_ci_unless_it_is_listed_with_that_reason(tmp_path, way, flags):
    shutil.copy(ROOT / "tests/conftest.py", tmp_path)
    (tmp_path / "test_net.py").write_text(f"import pytest\n{WAYS[way]}\n")
    (tmp_path / "test_other.py").write_text("def test_passes(): pass\n")

    def run(listed, **env):
        (tmp_path / "expected_skips.txt").write_text(listed)
        argv = [sys.executable, "-m", "pytest", "-qq", *flags]
        done = subprocess.run(argv, cwd=tmp_path, env={"PATH": os.defpath, **env}, capture_output=True, text=True)
        assert ": no namespaces (test_net.py" in done.stdout
        return done.returncode, "UNEXPECTED" in done.stdout

    assert run("") == (0, True)
    assert run("test_net.py* no IPv6\ntest_other.py* no namespaces", CI="true") == (1, True)
    assert run("test_net.py* no namespaces", CI="true") == (0, False)
