import subprocess

import pytest

from support.harness import PRIVATE, running_waldo, temporary_home


@pytest.fixture
def home():
    with temporary_home(PRIVATE) as path:
        yield path


@pytest.fixture
def workspace(home):
    return home / "work"


@pytest.fixture
def waldo(home):
    with running_waldo(home) as running:
        yield running
        print(running.log())


@pytest.fixture
def user(waldo, home, workspace):
    """Runs a script as the user would: unconfined, and known to git."""

    def run(script, cwd=workspace):
        done = subprocess.run(["bash", "-ec", script], cwd=cwd, env=waldo.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    (home / ".gitconfig").write_text("[user]\nname = A\nemail = a@example.org\n[protocol.file]\nallow = always\n")
    return run
