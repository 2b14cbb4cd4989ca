"""Undo by scanning. WALDO_TEST_SEEDS=N tries N seeds of the random operations, rather than two."""

import os
import random
import stat
import subprocess

import pytest

from support.harness import call, wait_for
from support.trees import history, plant
from support.windows import ACTOR, PROGRAMS, WINE

NAMES = ["a", "A", "b.txt", "B.TXT", "é", "É", "two words", "日本", "a rather long name.text"]
READ_ONLY, NORMAL = 1, 128


def fingerprint(top):
    """Each entry's exact name and kind; and a file's contents, time and whether it is read-only."""
    tree = {}
    for path in top.rglob("*"):
        info = path.lstat()
        facts = (path.read_bytes(), info.st_mtime_ns // 100, not info.st_mode & stat.S_IWUSR) if path.is_file() else ()
        tree[path.relative_to(top).as_posix()] = facts
    return tree


@pytest.fixture
def snapshot(workspace):
    """Takes a fingerprint. Unlike NTFS, Wine reuses the ID of a removed file, unless that is held open."""
    held = {}

    def take():
        for path in workspace.rglob("*") if WINE else []:
            if path.stat().st_ino not in held:
                held[path.stat().st_ino] = os.open(path, os.O_RDONLY)
        return fingerprint(workspace)

    yield take
    for descriptor in held.values():
        os.close(descriptor)


def operations(rng, workspace, count):
    """Mostly on what exists. Those that cannot be done are passed over."""
    known = sorted(fingerprint(workspace))
    folders = ["."] + [name for name in known if (workspace / name).is_dir()]
    for _ in range(count):
        new = f"{rng.choice(folders)}/{rng.choice(NAMES)}"
        old = rng.choice(known or [new])
        text = f"{rng.random()}" * rng.choice([0, 1, 50])
        yield from rng.choice(
            [
                [("write", new, text)],
                [("write", new, text)],
                [("write", old, text)],
                [("append", old, text)],
                [("mkdir", new)],
                [("remove", old)],
                [("remove", name) for name in reversed(known) if name.startswith(old)],
                [("remove", old), ("mkdir", old)],
                [("remove", old), ("write", old, text)],
                [("move", old, new)],
                [("move", old, "parked"), ("move", "parked", old.swapcase())],
                [("link", old, new)],
                [("attrib", old, rng.choice([READ_ONLY, NORMAL]))],
            ]
        )


def script(steps):
    return "".join("\t".join(map(str, step)) + "\n" for step in steps)


@pytest.mark.parametrize("seed", range(int(os.environ.get("WALDO_TEST_SEEDS", "2"))))
def test_undo_and_redo_give_back_every_tree(waldo, machine, workspace, snapshot, seed):
    rng = random.Random(seed)
    for _ in range(2):
        machine.run(ACTOR, "script", input=script(operations(rng, workspace, 40)), cwd=workspace, check=True)
    trees = [snapshot()]
    for number in range(5):
        steps = [*operations(rng, workspace, rng.choice([3, 10, 40])), ("write", f"step{number}", "x")]
        print(steps)
        waldo.exec(ACTOR, "script", input=script(steps), check=True)
        trees.append(snapshot())
    for tree in reversed(trees[:-1]):
        waldo("undo", "--keep-times", check=True)
        assert snapshot() == tree
    for tree in trees[1:]:
        waldo("redo", "--keep-times", check=True)
        assert snapshot() == tree


def undone(waldo, *steps):
    before = fingerprint(waldo.workspace)
    waldo.exec(ACTOR, "script", input=script(steps), check=True)
    assert fingerprint(waldo.workspace) != before
    waldo("undo", "--keep-times", check=True)
    return fingerprint(waldo.workspace) == before


def test_a_later_edit_is_merged_and_a_rewritten_file_gets_the_present_time(waldo, workspace):
    large = os.urandom(1 << 20)
    plant(workspace, {"notes": "one\r\ntwo\r\n", "large": large})
    os.utime(workspace / "large", (10**9, 10**9))
    waldo.exec(ACTOR, "script", input=script([("append", "notes", "step"), ("append", "large", "x")]), check=True)
    plant(workspace, {"notes": "mine\r\ntwo\r\nstep"})
    assert "merged" in waldo("undo", check=True).stdout
    assert (workspace / "notes").read_bytes() == b"mine\r\ntwo\r\n" and (workspace / "large").read_bytes() == large
    assert (workspace / "large").stat().st_mtime > 10**9


def test_a_file_that_another_program_has_open_for_writing_is_left_alone(waldo, machine, workspace):
    plant(workspace, {"log": "mine"})
    waldo.exec(ACTOR, "append", "log", "step", check=True)
    holder = machine.spawn("cmd", "/c", ACTOR, "hold", "a", ">>log", cwd=workspace)
    wait_for((workspace / "a.pid").exists, 90)
    refused, text = waldo("undo", "--force"), (workspace / "log").read_text()
    (workspace / "a.go").touch()
    holder.finish()
    assert refused.returncode == 1 and "open for writing" in refused.stderr and text == "minestep"
    waldo("undo", check=True)
    assert (workspace / "log").read_text() == "mine"


def test_the_move_of_an_empty_folder_is_undone_and_redone(waldo, workspace):
    (workspace / "old").mkdir()
    assert undone(waldo, ("move", "old", "new"))
    waldo("redo", check=True)
    assert list(fingerprint(workspace)) == ["new"]


def test_a_change_of_letter_case_is_undone(waldo, workspace):
    (workspace / "Src").mkdir()
    (workspace / "Src/Main.c").write_text("int x;")
    (workspace / "ReadMe").write_text("hello")
    assert undone(waldo, ("move", "Src", "x"), ("move", "x", "SRC"), ("remove", "README"), ("write", "readme", "bye"))


def test_a_change_by_a_short_name_is_undone(waldo, machine, workspace):
    (workspace / "a rather long name.text").write_text("before")
    short = machine.run(ACTOR, "short", "a rather long name.text", cwd=workspace, check=True).stdout.rstrip("\0")
    if "~" not in short:
        pytest.skip("this volume has no short names")
    assert undone(waldo, ("write", short, "after"))


def test_a_path_longer_than_260_characters_is_written_and_undone(waldo, workspace):
    deep = "/".join(["d" * 100] * 4) + "/file.txt"
    task = waldo.play(call("write", path=deep, content="far"), call("read", path=deep), "done")
    assert "far" in task.results[1]["text"]
    waldo("undo", check=True)
    assert not list(workspace.iterdir())


def test_a_tree_over_the_cap_is_a_question_before_the_command_starts(waldo, workspace):
    (workspace / "big").write_bytes(os.urandom(3_000_000))
    waldo.configure(journal_size="1M")
    assert waldo.exec(ACTOR, "remove", "big").returncode != 0 and (workspace / "big").exists()


def test_only_evidence_that_no_command_planted_makes_a_folder_rebuildable(waldo, workspace):
    folders = ["new/node_modules", "tracked/node_modules", "planted/node_modules", "build", "dist"]
    plant(workspace, {f"{folder}/it": "needle" for folder in folders})
    plant(workspace, {"new/package.json": "", "tracked/package.json": "", ".gitignore": "/dist\r\n"})
    for words in ["init"], ["add", "tracked"]:
        subprocess.run(["git", *words], cwd=workspace, check=True, capture_output=True)
    found = waldo.play(call("grep", pattern="needle"), "done").results[0]["text"]
    assert [f"{folder}/it" in found for folder in folders] == [False, True, True, True, False]
    for step in [("write", "planted/package.json", "{}"), *(("remove", f"{folder}/it") for folder in folders)]:
        waldo.exec(ACTOR, "script", input=script([step]), check=True)
    assert [step["rebuildable"] for step in history(waldo)] == [False, True, False, False, False, True]


@pytest.mark.real_windows("it has no junctions")
def test_undo_restores_a_junction_and_never_goes_through_one(waldo, workspace, home):
    (home / "outside").mkdir()
    (home / "outside/file").write_text("theirs")
    (workspace / "folder").mkdir()
    (workspace / "folder/file").write_text("ours")
    waldo.exec("cmd", "/c", f"rmdir /s /q folder & mklink /j folder {home / 'outside'}", check=True)
    waldo("undo", check=True)
    assert (workspace / "folder/file").read_text() == "ours" and (home / "outside/file").read_text() == "theirs"
    waldo("redo", check=True)
    assert (workspace / "folder").resolve() == home / "outside"


@pytest.mark.real_windows("it has no alternate streams")
def test_undo_restores_alternate_streams(waldo, workspace):
    (workspace / "file").write_text("main")
    (workspace / "file:old").write_text("kept")
    waldo.exec(ACTOR, "script", input=script([("remove", "file:old"), ("write", "file:new", "x")]), check=True)
    waldo("undo", check=True)
    assert (workspace / "file:old").read_text() == "kept" and not (workspace / "file:new").exists()


@pytest.mark.wine_only("a stand-in lists the streams; the test above has the real thing")
def test_streams_are_saved_and_put_back_unless_they_are_too_large_or_damaged(machine, workspace):
    def streams(verb, **options):
        return machine.run(PROGRAMS / "streams.exe", verb, "file", cwd=workspace, text=False, **options)

    file, old, new = (workspace / name for name in ["file", "file:old:$DATA", "file:new:$DATA"])
    file.write_text("main")
    old.write_bytes(b"kept\0\xff")
    saved = streams("save", check=True).stdout
    old.rename(new)
    streams("restore", input=saved, check=True)
    assert old.read_bytes() == b"kept\0\xff" and not new.exists() and file.read_text() == "main"
    assert b"damaged" in streams("restore", input=saved[:-1]).stderr and old.exists()
    new.write_bytes(bytes(2 << 20))
    assert b"not read" in streams("save").stderr


@pytest.mark.parametrize("register_lost", [False, True])
def test_steps_follow_a_renamed_folder(waldo, workspace, register_lost):
    plant(workspace, {"shop/a": "old"})
    waldo.exec(ACTOR, "script", input=script([("remove", "a")]), cwd=workspace / "shop", check=True)
    if WINE:  # which gives the time of a folder's last change as that of its birth
        waldo("history", cwd=workspace / "shop", check=True)
    if register_lost:
        waldo("stop", check=True)
        (waldo.dir / "places").unlink()
    (workspace / "shop").rename(workspace / "store")
    waldo("undo", cwd=workspace / "store", check=True)
    assert (workspace / "store/a").read_text() == "old" and not (workspace / "shop").exists()
