import tempfile
from pathlib import Path

import pytest

from support.windows import WINE, running_waldo, windows_machine


def pytest_configure(config):
    config.addinivalue_line("markers", "real_windows(lack): skipped under Wine, which has this lack")
    config.addinivalue_line("markers", "wine_only(reason): skipped on Windows")


def pytest_runtest_setup(item):
    if mark := item.get_closest_marker("real_windows" if WINE else "wine_only"):
        pytest.skip(f"needs real Windows: {mark.args[0]}" if WINE else f"only under Wine: {mark.args[0]}")


@pytest.fixture(scope="session")
def machine():
    with windows_machine() as running:
        yield running


@pytest.fixture
def home(machine):
    path = Path(tempfile.mkdtemp(prefix="t", dir=machine.top))
    (path / "work").mkdir()
    return path


@pytest.fixture
def workspace(home):
    return home / "work"


@pytest.fixture
def waldo(machine, home):
    with running_waldo(machine, home) as running:
        yield running
        print(running.log())
