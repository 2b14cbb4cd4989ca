"""An undo that is killed as it enters a chosen system call, so that a seed fixes every moment."""

import itertools
import os
import random
import shutil

import pytest

from support.harness import BIN, running_waldo
from support.trees import churn_command, differences, fingerprint, history, plant, sow

SEEDS = range(int(os.environ.get("WALDO_TEST_SEEDS", "2")))
CHANGES = "pwrite64 renameat2 linkat unlinkat mkdirat symlinkat mknodat sendfile utimensat lsetxattr ftruncate".split()
LINKING = "create make_folder make_hard_link remove remove_tree move move_over append change_mode".split()


@pytest.fixture
def waldo(home):
    """Its waldo-journal runs under strace, with the options in the file `doom`."""
    programs = home.parent / "bin"
    shutil.copytree(BIN, programs)
    worker = programs / "waldo-journal"
    real = worker.rename(programs / "real-journal")
    worker.write_text(
        f'#!/bin/sh\n[ -s {programs}/doom ] || exec {real} "$@"\n'
        f'exec /usr/bin/strace -qq -o /dev/null $(cat {programs}/doom) {real} "$@"\n'
    )
    worker.chmod(0o755)
    with running_waldo(home, programs) as waldo:
        yield waldo


def killed(waldo, command, **moments):
    """Runs the command, doomed at the given call of each kind. Whether it got that far."""
    doom = waldo.programs / "doom"
    doom.write_text(" ".join(f"--inject={name}:signal=KILL:when={n}" for name, n in moments.items()))
    done = waldo(command, "--keep-times")
    doom.unlink()
    assert done.returncode == 0 or "ended early" in done.stderr, done.stderr
    return done.returncode != 0


def finish_despite_kills(waldo, command, rng):
    for kills in itertools.count():
        if not killed(waldo, command, **{name: rng.randint(1, 30 + 10 * kills) for name in CHANGES}):
            return kills
        steps = history(waldo)
        if steps[0]["undone"] == (command == "undo") and not steps[-1]["interrupted"]:
            return kills + 1


@pytest.mark.parametrize("then", ["undo", "redo"])
def test_hard_links_stay_as_they_are_whichever_record_an_undo_dies_at(waldo, workspace, then):
    for moment in itertools.count(1):
        folder = waldo.workspace = workspace / str(moment)
        plant(folder, {"a": "a\n"})
        os.link(folder / "a", folder / "b")
        trees = {"undo": fingerprint(folder)}
        waldo.sh("ln a c; rm a b; echo new > d", check=True)
        trees["redo"] = fingerprint(folder)
        if not killed(waldo, "undo", pwrite64=moment):
            break
        waldo(then, "--keep-times")
        assert not differences(folder, trees[then]), moment
    assert moment > 8


def test_an_undo_that_takes_back_what_it_saved_itself_may_die_again(waldo, workspace):
    for moment in itertools.count(1):
        folder = waldo.workspace = workspace / str(moment)
        plant(folder, {"a": "a\n", "b": "b\n"})
        before = fingerprint(folder)
        waldo.sh("ln -s nowhere d; ln a c; rm a b", check=True)
        assert killed(waldo, "undo", unlinkat=2) and os.listdir(folder) == ["d"]
        if not killed(waldo, "undo", pwrite64=moment):
            break
        waldo("undo", "--keep-times")
        assert not differences(folder, before), moment
        waldo("redo", check=True)
        assert sorted(os.listdir(folder)) == ["c", "d"], moment
    assert moment > 6


@pytest.mark.parametrize("operations", [[], LINKING], ids=["any", "links"])
@pytest.mark.parametrize("seed", SEEDS)
def test_an_undo_or_redo_that_is_killed_goes_on_where_it_stopped(waldo, workspace, seed, operations):
    for part in "01":
        (workspace / part).mkdir()
        sow(workspace / part, f"{seed}.{part}", 40)
    before, rng = fingerprint(workspace), random.Random(seed)
    script = 'for part in *; do (cd $part && "${@:1:4}" $5.$part "${@:6}"); done; mv 0 t; mv 1 0; mv t 1'
    waldo.exec("bash", "-c", script, "-", *churn_command(seed, 40, *operations), check=True)
    after = fingerprint(workspace)
    assert finish_despite_kills(waldo, "undo", rng) > 0
    assert not differences(workspace, before)
    assert finish_despite_kills(waldo, "redo", rng) > 0
    assert not differences(workspace, after)
    waldo("undo", "--keep-times", check=True)
    assert not differences(workspace, before)
