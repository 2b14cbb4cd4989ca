import pytest

from support.harness import running_waldo
from support.island import island_in


@pytest.fixture
def island(home):
    with island_in(home / "island") as made:
        yield made


@pytest.fixture
def waldo(home, island):
    """Takes the place of the usual one: the pair runs on the island."""
    with running_waldo(home) as running:
        yield island.adopt(running)
        print(running.log())
