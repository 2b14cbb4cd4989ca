import subprocess

import pytest

from support.harness import HOMES, PRIVATE, running_waldo, temporary_home


@pytest.fixture
def home(request):
    """Where questions are answered, a path that is granted late must take a deputy, as it does in a real home."""
    answers = hasattr(request.module, "play_answering") or "developer" in request.fixturenames
    with temporary_home(PRIVATE if answers else HOMES) as path:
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
