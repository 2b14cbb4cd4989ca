"""Damage to a journal's own files is named, does no harm, and costs only what it hit."""

import json
import os

import pytest

from support.harness import wait_for
from support.journal import frames, to_format_1
from support.trees import differences, fingerprint, history, plant

HOST_TIER = ["--sandbox", "host", "--allow-unconfined"]
FORMATS = pytest.mark.parametrize("old", [False, True], ids=["format2", "format1"])


def overwrite(path, at=None):
    data = path.read_bytes()
    at = len(data) // 2 if at is None else at
    path.write_bytes(data[:at] + b"XXXX" + data[at + 4 :])


HARMS = {
    "overwritten": overwrite,
    "start": lambda path: overwrite(path, 8),
    "halved": lambda path: os.truncate(path, path.stat().st_size // 2),
    "emptied": lambda path: os.truncate(path, 0),
    "missing": os.remove,
}


def two_steps(waldo, workspace, old=False, second="rm a b c"):
    plant(workspace, {"first": "old\n", "a": "a", "b": "b", "c": "c"})
    waldo.sh("echo new > first", check=True)
    waldo.sh(second, check=True)
    [journal] = waldo.dir.glob("journals/[0-9a-f]*")
    if old:
        waldo("stop", check=True)
        to_format_1(journal)
    return journal


def record_of(log, name):
    return next(
        (start, end)
        for start, end, body in frames(log)
        if isinstance(body, list) and any(isinstance(item, bytes) and item.endswith(b"/" + name) for item in body)
    )


def contents(workspace):
    return {path.read_text() for path in workspace.rglob("*") if path.is_file()}


@FORMATS
def test_a_lost_record_is_named_and_the_rest_comes_back(waldo, workspace, old):
    journal = two_steps(waldo, workspace, old)
    log = journal / "steps/2.log"
    assert waldo("diff", check=True).stderr == ""
    overwrite(log, record_of(log, b"b")[0] + 20)
    assert "[damaged]" in waldo("history", check=True).stdout
    for command in [["history", "2"], ["diff"], ["undo", "--dry-run"], ["undo"]]:
        done = waldo(*command)
        assert done.returncode == 1 and f"{log} is overwritten" in done.stderr, command
    assert "Undid part of step 2" in done.stdout
    assert f"{journal}/steps/2.kept still holds 1 saved file that" in done.stderr
    assert contents(workspace) == {"new\n", "a", "c"} and "b" in contents(journal / "steps/2.kept")


@FORMATS
@pytest.mark.parametrize("inside", [0, 15], ids=["between", "within"])
def test_a_log_that_is_cut_short_is_damaged(waldo, workspace, old, inside):
    log = two_steps(waldo, workspace, old) / "steps/2.log"
    os.truncate(log, record_of(log, b"c")[0] + inside)
    done = waldo("undo", "--json")
    assert done.returncode == 1 and "is cut short" in json.loads(done.stdout)["damaged"][0]["text"]
    assert contents(workspace) == {"new\n", "a", "b"}


@FORMATS
@pytest.mark.parametrize("harm", ["emptied", "missing"])
@pytest.mark.parametrize("second", ["rm a b c", "touch d e"])
def test_a_step_with_no_log_does_not_give_way_to_the_one_before(waldo, workspace, old, harm, second):
    journal = two_steps(waldo, workspace, old, second)
    saved = contents(journal / "steps/2.kept")
    HARMS[harm](journal / "steps/2.log")
    waldo("history", "purge", "--older-than", "1", check=True)
    for command in [["undo"], ["undo"], ["undo", "first"]]:
        done = waldo(*command)
        assert done.returncode == 1 and "step 2 is damaged" in done.stderr and "nothing was changed" in done.stderr
    assert (workspace / "first").read_text() == "new\n" and contents(journal / "steps/2.kept") == saved
    assert "Gave up step 2" in waldo("undo", "--force").stdout
    waldo("undo", check=True)
    assert (workspace / "first").read_text() == "old\n"


@pytest.mark.parametrize(
    "script",
    [
        "touch new; mv a new",
        "echo x > b; mv a b",
        "rm a; touch a",
        "mkdir d; mv sub d; touch d/sub/new",
        "sed -i s/^/x/ a b; rm -r sub",
    ],
)
def test_no_lost_record_makes_undo_take_a_file_of_the_users(waldo, workspace, script):
    waldo.sh("touch start", check=True)
    [journal] = waldo.dir.glob("journals/[0-9a-f]*")
    lost = count = 0
    while lost <= count:
        folder = workspace / str(lost)
        plant(folder, {"a": "a", "b": "b", "sub/c": "c"})
        before = fingerprint(folder)
        waldo.sh(f"cd {lost}; {script}", check=True)
        log = journal / f"steps/{history(waldo)[-1]['step']}.log"
        starts, left = [start for start, _, _ in frames(log)], contents(folder)
        names, count = set(os.listdir(folder)), len(starts) - 1
        overwrite(log, starts[lost] + 20)
        done = waldo("undo", "--keep-times")
        assert "damaged" in done.stderr
        assert contents(folder) >= left & {"a", "b", "c"} and set(os.listdir(folder)) >= names & {"a", "b"}, lost
        if lost in (0, count):
            assert done.returncode == 0 and not differences(folder, before), "these hold only copies of its entry"
        else:
            assert done.returncode == 1
        lost += 1


def test_what_stays_in_doubt_goes_by_force_and_comes_back_by_redo(waldo, workspace):
    log = two_steps(waldo, workspace, second="touch new; rm b; mv a new") / "steps/2.log"
    move, _ = record_of(log, b"a")
    overwrite(log, move - 2)  # and the removal of what it replaced
    assert "these stay" in waldo("undo").stderr and (workspace / "new").read_text() == "a"
    waldo("undo", "2", "--force")
    waldo("redo", check=True)
    assert (workspace / "new").read_text() == "a"


def test_a_damaged_undo_is_named_by_redo(waldo, workspace):
    log = two_steps(waldo, workspace) / "steps/3.log"
    waldo("undo", check=True)
    overwrite(log, record_of(log, b"b")[0] + 20)
    done = waldo("redo")
    assert done.returncode == 1 and "step 3 is damaged" in done.stderr and (workspace / "b").exists()


def test_a_log_that_is_lost_while_its_step_runs_leaves_the_step_and_its_files(waldo, workspace):
    plant(workspace, {"a": "a"})
    command = waldo.spawn("exec", "--", "sh", "-c", "rm a; while [ ! -e go ]; do sleep 0.01; done")
    wait_for(lambda: not (workspace / "a").exists())
    [log] = waldo.dir.glob("journals/*/steps/1.log")
    os.truncate(log, 0)
    (workspace / "go").touch()
    command.communicate()
    assert "1.kept still holds 1 saved file" in waldo("undo").stderr


@FORMATS
@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("name", ["catalog", "head", "workspace"])
def test_what_can_be_rebuilt_is_and_the_user_is_told_once(waldo, workspace, name, harm, old):
    journal = two_steps(waldo, workspace, old)
    if old and (name, harm) == ("head", "overwritten"):
        overwrite(journal / name, 28)  # format 1 has no check, so only a number that cannot be right shows
    else:
        HARMS[harm](journal / name)
    told = waldo("history", "purge", "--older-than", "1", check=True).stderr
    assert f"damaged in {journal / name}" in told and "remove" not in told
    waldo.sh("touch third", check=True)
    for step in [3, 2, 1]:
        done = waldo("undo", check=True)
        assert f"Undid step {step} " in done.stdout and done.stderr == ""
    assert contents(workspace) == {"old\n", "a", "b", "c"}


def test_a_rebuilt_catalog_knows_the_commands_and_what_was_undone(waldo, workspace):
    journal = two_steps(waldo, workspace)
    waldo("undo", check=True)
    before = [(step["argv"], step["undone"], step["ended"], step["kind"]) for step in history(waldo)]
    (journal / "catalog").unlink()
    assert [(step["argv"], step["undone"], step["ended"], step["kind"]) for step in history(waldo)] == before


def test_saved_files_outlive_both_their_log_and_their_entry(waldo, workspace):
    journal = two_steps(waldo, workspace)
    (journal / "catalog").unlink()
    (journal / "steps/2.log").unlink()
    waldo("history", "purge", "--older-than", "1", check=True)
    assert "2.kept still holds 3 saved files" in waldo("undo").stderr
    assert (workspace / "first").read_text() == "new\n"
    waldo("history", "purge", check=True)
    assert not history(waldo) and not os.listdir(journal / "steps")


@pytest.mark.parametrize("harm", HARMS)
def test_lost_snapshots_are_named(waldo, workspace, harm):
    waldo("snapshot", "one", check=True)
    waldo("snapshot", "two", check=True)
    snapshots = two_steps(waldo, workspace) / "snapshots"
    HARMS[harm](snapshots)
    listed = waldo("history", check=True)
    assert f"damaged in {snapshots}" in listed.stderr and listed.stdout.count("snapshot ") < 2
    assert waldo("history", check=True).stderr == ""


@pytest.mark.parametrize("harm", [*HARMS, "cut"])
def test_a_damaged_baseline_makes_no_old_file_look_new(waldo, workspace, harm):
    plant(workspace, {name: name for name in "abcdef"})
    script = "touch begun; while [ ! -e go ]; do sleep 0.01; done"
    command = waldo.spawn("exec", *HOST_TIER, "--", "sh", "-c", script)
    wait_for((workspace / "begun").exists)
    [manifest] = waldo.dir.glob("journals/*/baseline/*/manifest")
    HARMS.get(harm, lambda path: os.truncate(path, list(frames(path))[3][0]))(manifest)
    (workspace / "go").touch()
    command.communicate()
    done = waldo("undo")
    assert done.returncode == 1 and f"{manifest} was damaged" in done.stderr
    assert contents(workspace) >= set("abcdef")
    waldo.sh("rm a; touch new", flags=HOST_TIER, check=True)
    waldo("undo", check=True)
    assert (workspace / "a").exists() and not (workspace / "new").exists()
