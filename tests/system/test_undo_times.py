"""The times that restored files get, as a build sees them."""

import os
import subprocess

import pytest

from support.trees import differences, fingerprint, plant

HOST_TIER = ["--sandbox", "host", "--allow-unconfined"]
OLD = 10**18


def age(folder):
    for path in folder.rglob("*"):
        os.utime(path, ns=(OLD, OLD))


def renewed(folder):
    return {
        str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file() and path.stat().st_mtime_ns != OLD
    }


def build(folder):
    subprocess.run(["make", "-s"], cwd=folder, check=True)
    return subprocess.run(["./main"], cwd=folder).returncode


@pytest.fixture
def project(workspace):
    plant(workspace, {"main.c": "int main(void) { return 1; }\n", "Makefile": "main: main.c\n\tcc -o $@ $<\n"})
    age(workspace)
    return workspace


@pytest.mark.parametrize(("flags", "result"), [([], 1), (["--keep-times"], 2)])
def test_a_build_after_an_undo_drops_the_undone_code(waldo, project, flags, result):
    waldo.exec("sed", "-i", "s/1/2/", "main.c", check=True)
    assert build(project) == 2
    waldo("undo", *flags, check=True)
    assert build(project) == result


def test_an_old_program_that_comes_back_does_not_pass_for_current(waldo, project):
    assert build(project) == 1
    age(project)
    plant(project, {"main.c": "int main(void) { return 2; }\n"})
    waldo.exec("make", check=True)
    waldo("undo", check=True)
    assert build(project) == 2


@pytest.mark.parametrize("flags", [[], HOST_TIER], ids=["linux", "host"])
@pytest.mark.parametrize(
    ("script", "names"),
    [
        ("rm a; mv b c; mv d e", ""),
        ("chmod 600 a; touch b; cp d/x $TMPDIR; cat $TMPDIR/x > d/x", ""),
        ("echo new > a; sed -i s/^/x/ b", "a b"),
        ("mv a t; mv b a; mv t b", "a b"),
        ("mv a b", "b"),
        ("mv d e; mkdir d; echo new > d/x", "d/x"),
    ],
)
def test_only_a_path_that_held_other_contents_gets_the_present_time(waldo, workspace, script, names, flags):
    plant(workspace, {name: name for name in ("a", "b", "d/x", "d/y")})
    age(workspace)
    before = fingerprint(workspace)
    waldo.sh(script, flags=flags, env={"TMPDIR": waldo.home}, check=True)
    waldo("undo", check=True)
    assert renewed(workspace) == set(names.split()) and not differences(workspace, before, renewed=True)


def test_contents_that_came_and_went_count_too(waldo, workspace):
    plant(workspace, {"a": "a", "b": "b"})
    age(workspace)
    for script in ["rm a; mv b c", "echo passing > a", "rm a"]:
        waldo.sh(script, check=True)
    waldo("undo", "1", check=True)
    assert renewed(workspace) == {"a"}


def test_a_new_time_is_no_conflict_for_an_earlier_step(waldo, workspace):
    versions = [os.urandom(2 << 20) for _ in range(4)]
    plant(workspace, {"f": versions[0], **{str(n): data for n, data in enumerate(versions)}})
    for script in ["cp 1 f", "cp 2 new; mv new f", "cp 3 f"]:
        waldo.sh(script, check=True)
    for command, order in [("undo", (2, 1, 0)), ("redo", (1, 2, 3))] * 2:
        for n in order:
            waldo(command, check=True)
            assert (workspace / "f").read_bytes() == versions[n]
    waldo("undo", "1", "2", "3", check=True)
    assert (workspace / "f").read_bytes() == versions[0]
