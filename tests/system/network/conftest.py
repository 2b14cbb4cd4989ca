import pytest

from support.developer import Developer
from support.harness import running_waldo
from support.island import island_in
from support.registries import Registries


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


@pytest.fixture
def registries(island):
    return Registries(island)


@pytest.fixture
def developer(waldo, island, registries):
    return Developer(waldo, island)
