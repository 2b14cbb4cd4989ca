"""Random operations, undone and redone. WALDO_TEST_SEEDS=N tries N seeds of each, rather than two."""

import os
import random
import tempfile

import pytest

from support.harness import temporary_home
from support.trees import churn_command, differences, fingerprint, history, sow

SEEDS = range(int(os.environ.get("WALDO_TEST_SEEDS", "2")))
HOST_TIER = ["--sandbox", "host", "--allow-unconfined"]


@pytest.fixture(params=["linux", "other-filesystem", "host", "host-other-filesystem"])
def flags(request, waldo):
    """Chooses the capture, and moves the workspace off the journal's filesystem."""
    with temporary_home("/dev/shm") as elsewhere:
        if "other" in request.param:
            waldo.workspace = elsewhere / "work"
            assert waldo.workspace.stat().st_dev != waldo.home.stat().st_dev
        waldo.env["TMPDIR"] = tempfile.mkdtemp(dir=waldo.workspace.parent)
        yield HOST_TIER if "host" in request.param else []


@pytest.fixture
def times(seed):
    return ["--keep-times"] if seed % 4 in (0, 3) else []


def run_steps(waldo, flags, seed, steps):
    """Returns the tree before the first step, and after each one that was recorded."""
    trees = [fingerprint(waldo.workspace)]
    for step in range(steps):
        recorded = len(history(waldo))
        count = random.Random(f"{seed}.{step}").choice([1, 3, 10, 40])
        print(waldo.exec(*churn_command(f"{seed}.{step}", count), flags=flags, check=True).stdout.split())
        if any(entry["added"] + entry["changed"] + entry["removed"] for entry in history(waldo)[recorded:]):
            trees.append(fingerprint(waldo.workspace))
        assert not differences(waldo.workspace, trees[-1])
    assert len(trees) > 2
    return trees


@pytest.mark.parametrize("seed", SEEDS)
def test_undo_and_redo_give_back_every_tree(waldo, flags, seed, times):
    sow(waldo.workspace, seed)
    trees = run_steps(waldo, flags, seed, 8)
    for _ in range(2):
        for tree in reversed(trees[:-1]):
            waldo("undo", *times, check=True)
            assert not differences(waldo.workspace, tree, renewed=not times)
        assert "nothing to undo" in waldo("undo").stderr
        for tree in trees[1:]:
            waldo("redo", *times, check=True)
            assert not differences(waldo.workspace, tree, renewed=not times)


@pytest.mark.parametrize("seed", SEEDS)
def test_undo_to_a_snapshot_gives_back_its_tree_whatever_came_between(waldo, flags, seed, times):
    sow(waldo.workspace, seed)
    waldo.exec(*churn_command(f"early{seed}", 20), flags=flags, check=True)
    waldo("snapshot", "start", check=True)
    start = fingerprint(waldo.workspace)
    rng = random.Random(seed)
    for step in range(10):
        if rng.random() < 0.4:
            waldo(rng.choice(["undo", "undo", "redo"]), *times)
        else:
            waldo.exec(*churn_command(f"late{seed}.{step}", 15), flags=flags, check=True)
    end = fingerprint(waldo.workspace)
    waldo("undo", "--to", "start", *times, check=True)
    assert not differences(waldo.workspace, start, renewed=not times)
    waldo("redo", *times, check=True)
    assert not differences(waldo.workspace, end, renewed=not times)


@pytest.mark.parametrize("seed", SEEDS)
def test_parallel_commands_are_undone_together(waldo, workspace, seed, times):
    sow(workspace, seed)
    waldo("snapshot", "start", check=True)
    start = fingerprint(workspace)
    for command in [waldo.spawn("exec", "--", *churn_command(f"{seed}.{n}", 150)) for n in range(3)]:
        command.communicate()
        assert command.returncode == 0
    # One command can give a file's mode to the folder that another has just put in the file's place.
    waldo.exec("find", ".", "-type", "d", "!", "-perm", "-u+x", "-exec", "chmod", "u+x", "{}", ";", check=True)
    end = fingerprint(workspace)
    assert end != start
    waldo("undo", "--to", "start", *times, check=True)
    assert not differences(workspace, start, renewed=not times)
    waldo("redo", *times, check=True)
    assert not differences(workspace, end, renewed=not times)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_forced_undo_over_a_persons_changes_can_be_taken_back(waldo, workspace, seed, times):
    sow(workspace, seed)
    waldo.exec(*churn_command(f"agent{seed}", 30), check=True)
    sow(workspace, f"person{seed}", 10)
    theirs = fingerprint(workspace)
    waldo("undo", "--force" if seed % 2 else "--skip-conflicts", *times)
    assert fingerprint(workspace) != theirs
    assert not list(workspace.rglob(".waldo-undo-*"))
    waldo("redo", *times, check=True)
    assert not differences(workspace, theirs, renewed=not times)
