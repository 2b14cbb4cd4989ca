import pytest

from support.harness import running_waldo, temporary_home


@pytest.fixture
def home():
    with temporary_home() as path:
        yield path


@pytest.fixture
def workspace(home):
    return home / "work"


@pytest.fixture
def waldo(home):
    with running_waldo(home) as running:
        yield running
        print(running.log())
