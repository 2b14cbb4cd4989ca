"""What the journal saves of a file: no more than changed, checked before use, and restored whole or not at all."""

import os
import random
import subprocess
import time

import pytest

from support.harness import call, wait_for
from support.small_disk import fill, small_disk
from support.trees import contents_of, history, plant

HOST_TIER = ["--sandbox", "host", "--allow-unconfined"]
MIB = 1 << 20
SIZE = 8 * MIB
DATA = random.Random(0).randbytes(SIZE)
TEXT = b"".join(b"%d %x\n" % (n, n * 2654435761) for n in range(400000))


def saved_files(waldo):
    """Each once, whatever names it has."""
    paths = [path for path in waldo.dir.glob("journals/*/**/*") if path.is_file() and path.name != "ballast"]
    return list({path.stat().st_ino: path for path in paths}.values())


def stored(waldo):
    return sum(path.stat().st_size for path in saved_files(waldo))


def test_an_append_stores_only_a_length(waldo, workspace):
    plant(workspace, {"f": DATA})
    for n in range(3):
        waldo.sh(f"echo {n} >> f", check=True)
    for command, ends in [("undo", [b"0\n1\n", b"0\n", b""]), ("redo", [b"0\n", b"0\n1\n", b"0\n1\n2\n"])]:
        for end in ends:
            waldo(command, check=True)
            assert (workspace / "f").read_bytes() == DATA + end
    assert stored(waldo) < 64 << 10


REACHING_BACK = {
    "truncate": "os.ftruncate(f, 5)",
    "flags": "fcntl.fcntl(f, fcntl.F_SETFL, 0); os.pwrite(f, b'gone', 0)",
    "hole": "assert not libc.fallocate(f, 3, c_long(0), c_long(8192))",
    "reopen": "os.write(os.open(f'/proc/self/fd/{f}', os.O_WRONLY), b'gone')",
    "moved": "os.rename('f', 'g'); os.ftruncate(f, 5)",
    "twin": "os.link('f', 'g'); os.unlink('f'); os.truncate('g', 5)",
    "removed": "os.unlink('f'); libc.ftruncate(f, c_long(5))",
    "not-appending": "os.pwritev(f, [b'gone'], 0, 0x20)",
}


@pytest.mark.parametrize("way", REACHING_BACK)
def test_what_is_opened_to_append_and_then_changed_further_back_is_restored(waldo, workspace, way):
    opening = "import os, fcntl; from ctypes import *; libc = CDLL(None); f = os.open('f', os.O_WRONLY | os.O_APPEND)"
    argv = ["python3", "-c", f"{opening}; os.write(f, b'end'); {REACHING_BACK[way]}"]
    plant(workspace, {"f": DATA[:MIB]})
    assert (waldo.exec(*argv).returncode == 0) == (way != "not-appending")
    waldo("undo", check=True)
    assert contents_of(workspace) == {"f": DATA[:MIB]}
    if subprocess.run(argv, cwd=workspace).returncode != 0:
        pytest.skip("this kernel lacks that way")
    assert not contents_of(workspace).get("f", b"").startswith(DATA[:MIB])


@pytest.mark.parametrize("leave", ["os.unlink('f')", "os.link('f', 'g'); os.unlink('f')"])
def test_a_small_log_can_be_emptied_after_it_has_lost_its_name(waldo, workspace, leave):
    plant(workspace, {"f": "old\n"})
    waldo.exec("python3", "-c", f"import os; f = open('f', 'a'); {leave}; f.truncate(0)", check=True)
    waldo("undo", check=True)
    assert contents_of(workspace) == {"f": b"old\n"}


@pytest.mark.parametrize("later", ["rm f", "echo new > f", "mv f g; echo more >> g", "sed -i 1d f"])
def test_an_append_is_undone_along_with_what_came_of_the_file(waldo, workspace, later):
    plant(workspace, {"f": TEXT[:MIB]})
    waldo.sh("echo end >> f", check=True)
    waldo.sh(later, check=True)
    after = contents_of(workspace)
    for _ in range(2):
        waldo("undo", "1", "2", check=True)
        assert contents_of(workspace) == {"f": TEXT[:MIB]}
        waldo("redo", check=True)
        assert contents_of(workspace) == after


def test_force_does_not_cut_a_file_that_is_no_longer_the_one_appended_to(waldo, workspace):
    plant(workspace, {"f": DATA[:MIB]})
    waldo.sh("echo end >> f", check=True)
    plant(workspace, {"f": DATA[MIB:]})
    refused = waldo("undo", "--force")
    assert refused.returncode == 1 and "only its end was saved" in refused.stderr
    assert (workspace / "f").read_bytes() == DATA[MIB:]


def test_a_jobs_log_is_not_copied_at_each_input(waldo, workspace):
    plant(workspace, {"f": DATA})
    codes = ["f = open('f', 'ab', 0)", "f.write(b'1')", "f.write(b'2')"]
    assert waldo.play(*[call("repl", language="python", code=code) for code in codes], "done").returncode == 0
    wait_for(lambda: all(step["ended"] for step in history(waldo)))
    assert stored(waldo) < 64 << 10
    waldo("undo", "--turn", check=True)
    assert (workspace / "f").read_bytes() == DATA


def test_an_unchanged_file_is_copied_once_and_a_changed_one_is_not_mistaken_for_it(waldo, workspace):
    plant(workspace, {"f": DATA})
    time.sleep(0.1)
    waldo.sh(": <> f", check=True)
    (copy,) = [path for path in saved_files(waldo) if path.stat().st_size == SIZE]
    made = copy.stat().st_ino, copy.stat().st_mtime_ns
    for _ in range(3):
        waldo.sh(": <> f; touch new; rm -f old; mv new old", check=True)
    assert [(p.stat().st_ino, p.stat().st_mtime_ns) for p in saved_files(waldo) if p.stat().st_size > MIB] == [made]
    times = (workspace / "f").stat()
    with open(workspace / "f", "r+b") as file:
        file.write(b"mine")
    os.utime(workspace / "f", ns=(times.st_atime_ns, times.st_mtime_ns))
    waldo.sh("echo > f", check=True)
    waldo("undo", check=True)
    assert (workspace / "f").read_bytes() == b"mine" + DATA[4:]


@pytest.mark.parametrize(
    ("first", "script", "flags", "copies"),
    [
        (DATA, "echo {n} | dd of=f bs=1 seek={n}00000 conv=notrunc", [], 1),
        (TEXT, "sed -i '{n}0000s/^/longer /; 300{n}d' f", [], 1),
        (DATA, "echo {n} | dd of=f bs=1 seek={n}00000 conv=notrunc", HOST_TIER, 2),
    ],
    ids=["in-place", "replaced", "scanned"],
)
def test_ten_small_changes_store_little_more_than_the_file(waldo, workspace, first, script, flags, copies):
    plant(workspace, {"f": first})
    versions = [first]
    for n in range(1, 11):
        waldo.sh(script.format(n=n), flags=flags, check=True)
        versions.append((workspace / "f").read_bytes())
    assert len(set(versions)) == 11 and stored(waldo) < (copies + 0.2) * len(first)
    waldo("history", "purge", "1", check=True)
    for version in reversed(versions[1:-1]):
        waldo("undo", check=True)
        assert (workspace / "f").read_bytes() == version
    waldo("history", "purge", check=True)
    assert stored(waldo) < 64 << 10


def test_a_copy_that_no_step_needs_makes_way(waldo, workspace):
    waldo.configure(journal_size="12M")
    plant(workspace, {"a": DATA, "b": DATA})
    waldo.sh(": <> a", check=True)
    assert stored(waldo) > SIZE
    waldo.sh("echo > b", check=True)
    assert waldo.sh("echo > a").returncode != 0
    waldo("undo", check=True)
    assert contents_of(workspace) == {"a": DATA, "b": DATA}


def test_emptying_a_large_file_says_how_to_free_its_space(waldo, workspace):
    plant(workspace, {"f": DATA * 5})
    assert "waldo history purge 1" in waldo.sh(": > f", check=True).stderr
    assert "40.0 MiB" in waldo("history", "purge", "1", check=True).stdout and stored(waldo) < MIB


def cut_short(path):
    os.truncate(path, path.stat().st_size // 2)


def scribble(path):
    with open(path, "r+b") as file:
        file.seek(100)
        file.write(b"XXXX")


@pytest.mark.parametrize("flags", [[], HOST_TIER], ids=["linux", "host"])
@pytest.mark.parametrize("damage", [cut_short, scribble])
@pytest.mark.parametrize("size", [1000, MIB])
@pytest.mark.parametrize("script", ["echo new > f", "rm f", "echo new > g; mv g f"])
def test_a_damaged_copy_is_named_and_the_rest_is_restored(waldo, workspace, script, size, damage, flags):
    plant(workspace, {"f": DATA[:size], "other": "other"})
    time.sleep(0.02)
    waldo.sh(f"{script}; rm other", flags=flags, check=True)
    left = contents_of(workspace)
    (copy,) = [path for path in saved_files(waldo) if path.read_bytes() == DATA[:size]]
    damage(copy)
    done = waldo("undo")
    assert done.returncode == 1 and "  f: " in done.stderr and "damaged" in done.stderr
    assert "Undid step" not in done.stdout and contents_of(workspace) == left | {"other": b"other"}


@pytest.mark.parametrize("script", ["echo new > f", "echo new > g; mv g f"])
def test_on_a_full_disk_a_restore_is_whole_or_does_not_happen(waldo, script):
    with small_disk(waldo, 16 * MIB, with_workspace=True) as (journals, workspace):
        plant(workspace, {"f": DATA[: 3 * MIB], "other": "old\n"})
        waldo.sh(f"{script}; echo new > other", check=True)
        fill(journals)
        done = waldo("undo")
        assert done.returncode == 1 and "  f: " in done.stderr and "Undid step" not in done.stdout
        assert contents_of(workspace) == {"f": b"new\n", "other": b"old\n"}
        assert waldo("undo").returncode == 1
        fill(journals, 8 * MIB)
        waldo("undo", check=True)
        assert contents_of(workspace) == {"f": DATA[: 3 * MIB], "other": b"old\n"}
        assert "nothing to undo" in waldo("undo").stderr


def test_on_a_full_disk_no_half_of_a_database_is_restored(waldo):
    with small_disk(waldo, 16 * MIB, with_workspace=True) as (journals, workspace):
        files = {"app.db": DATA[:4096], "app.db-wal": DATA[: 3 * MIB]}
        plant(workspace, files)
        waldo.sh("head -c 4096 /dev/zero > app.db; : > app.db-wal", check=True)
        left = contents_of(workspace)
        fill(journals)
        assert waldo("undo").returncode == 1 and contents_of(workspace) == left
        fill(journals, 8 * MIB)
        waldo("undo", check=True)
        assert contents_of(workspace) == files
