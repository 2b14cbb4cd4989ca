"""waldo diff, judged by patch and git apply."""

import os
import pty
import shutil
import subprocess

import pytest

from support.harness import BIN
from support.trees import fingerprint, plant

SCRIPT = r"""
sed -i 's/^5$/five/; /^90$/d' numbers; printf 'no end' >> open; printf 'two\r\n' >> crlf
echo new > $'odd "na\tme\xff'; echo more >> 'with space'; : > empty; rm was-empty gone
chmod +x tool; mv old new; mv dir moved; echo edit >> moved/inner; ln -s numbers link; ln -sfn tool relink
"""
FILES = {
    "numbers": "".join(f"{n}\n" for n in range(100)),
    "open": "line\n",
    "crlf": "one\r\n",
    "was-empty": "",
    **dict.fromkeys(["with space", "gone", "tool", "old", "dir/inner", "dir/sub/still"], "text\n"),
}
APPLIERS = {"patch": ["patch", "-p1", "--binary", "--silent"], "git": ["git", "apply", "--whitespace=nowarn"]}


def patchable(top):
    """What a patch can carry."""
    tree = fingerprint(top)
    return {
        name: (facts.get("contents"), facts.get("target"), int(facts["mode"], 8) & 0o100)
        for name, facts in tree.items()
        if "contents" in facts or "target" in facts
    }


@pytest.mark.parametrize("applier", APPLIERS)
def test_the_diff_turns_the_old_tree_into_the_new(waldo, workspace, home, applier):
    plant(workspace, FILES)
    os.symlink("gone", workspace / "relink")
    shutil.copytree(workspace, home / "copy", symlinks=True)
    waldo.sh(SCRIPT, check=True)
    patch = waldo("diff", text=False, check=True).stdout
    subprocess.run(APPLIERS[applier], input=patch, cwd=home / "copy", check=True)
    assert patchable(home / "copy") == patchable(workspace)
    assert b"@@ -3,7 +3,7 @@\n 2\n 3\n 4\n-5\n+five\n 6\n" in patch
    assert b"rename from dir/sub/still\nrename to moved/sub/still\n" in patch


@pytest.mark.parametrize(("applier", "order"), [("patch", "le"), ("git", "be")])
def test_a_change_to_utf16_is_shown_in_lines_that_an_applier_skips(waldo, workspace, home, applier, order):
    def encoded(text):
        return ("\ufeff" + text).encode(f"utf-16-{order}")

    plant(workspace, {"a": "1\n", "z": "1\n"})
    (workspace / "m").write_bytes(encoded("-- a/z\r\nold\r\n"))
    shutil.copytree(workspace, home / "copy")
    waldo.sh("cat >m; echo 2 | tee -a a z", input=encoded("-- a/z\r\nnéw 😀\r\n"), text=False, check=True)
    patch = waldo("diff", text=False, check=True).stdout
    assert "bytes\n# @@ -1,2 +1,2 @@\n#  -- a/z\r\n# -old\r\n# +néw 😀\r\n".encode() in patch
    subprocess.run(APPLIERS[applier], input=patch, cwd=home / "copy", check=True)
    assert [(home / "copy" / name).read_text() for name in "az"] == ["1\n2\n"] * 2


def test_only_the_journals_worker_starts_with_the_diff_library():
    def needs_it(program):
        return "libgit2" in subprocess.run(["readelf", "-d", program], capture_output=True, text=True).stdout

    assert [program.name for program in BIN.glob("waldo*") if needs_it(program)] == ["waldo-journal"]


def test_a_steps_diff_is_the_same_after_later_steps_and_undos(waldo, workspace):
    plant(workspace, {"a": "1\n", "b": "1\n", "c": "1\n", "d/e": "1\n"})
    waldo.sh("echo 2 >> a; sed -i s/1/2/ b; rm c; echo 2 >> d/e", check=True)
    patch = waldo("diff", check=True).stdout
    assert patch.count("diff --git") == 4
    waldo.sh("echo 3 >> a; rm b; mv d f", check=True)
    for _ in range(3):
        assert waldo("diff", "1", check=True).stdout == patch
        waldo("undo")
    assert waldo("diff", "1", "a", check=True).stdout == patch[: patch.index("diff --git a/b")]


def test_a_version_that_the_journal_had_no_room_for_is_not_made_up(waldo, workspace):
    waldo.configure(journal_size="100K")
    waldo.sh("echo agent > a; echo agent > b", check=True)
    (workspace / "a").write_text("person\n")
    done = waldo("diff")
    assert done.returncode == 1 and f"not shown: {workspace}/a" in done.stderr
    assert "+++ b/b" in done.stdout and "person" not in done.stdout


def test_a_diff_since_a_snapshot_is_the_net_change(waldo, workspace):
    plant(workspace, {"a": "1\n"})
    waldo("snapshot", "start", check=True)
    for script in ["echo 2 > a; touch passing", "echo 3 > a; rm passing"]:
        waldo.sh(script, check=True)
    expected = "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+3\n"
    assert waldo("diff", "start", check=True).stdout == waldo("diff", "--to", "start", check=True).stdout == expected


def test_binary_files_are_shown_by_size_and_build_output_on_request(waldo, workspace, home):
    plant(workspace, {"image": b"\0" * 10, "text": "1\n"})
    shutil.copytree(workspace, home / "copy")
    plant(workspace, {"package.json": "{}"})
    waldo.sh("echo xy >> image; echo 2 >> text; mkdir empty node_modules; echo m > node_modules/m", check=True)
    done = waldo("diff", check=True)
    assert "Binary file image changed: 10 bytes -> 13 bytes\n" in done.stdout
    assert "node_modules" not in done.stdout and "not shown: 1 " in done.stderr
    assert "+m\n" in waldo("diff", "node_modules", check=True).stdout
    subprocess.run(APPLIERS["git"], input=done.stdout, text=True, cwd=home / "copy", check=True)
    assert (home / "copy/text").read_text() == "1\n2\n"


def test_a_terminal_gets_colour_and_no_escape_from_the_file(waldo):
    waldo.sh(r"printf '\033]0;title\007\n' > a", check=True)
    ours, theirs = pty.openpty()
    waldo("diff", stdout=theirs, env={"TERM": "xterm"}, check=True)
    shown = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"\x1b[32m+" in shown and b"\x1b]" not in shown


def test_a_large_diff_arrives_whole(waldo, workspace):
    waldo.sh("for i in $(seq 8); do seq 400000 > $i; done", check=True)
    assert waldo("diff", check=True).stdout.count("\n+") == 8 * 400001


@pytest.mark.parametrize("script", ["mv a t; mv b a; mv t b", "mv b c; mv a b"])
def test_files_of_one_size_and_time_are_told_apart(waldo, workspace, home, script):
    plant(workspace, {"a": "1\n", "b": "2\n"})
    for name in "ab":
        os.utime(workspace / name, (10**9, 10**9))
    shutil.copytree(workspace, home / "copy")
    waldo.sh(script, check=True)
    patch = waldo("diff", check=True).stdout
    subprocess.run(APPLIERS["git"], input=patch, text=True, cwd=home / "copy", check=True)
    assert patchable(home / "copy") == patchable(workspace)
    waldo("undo", check=True)
    assert waldo("diff", "1", check=True).stdout == patch


@pytest.mark.parametrize("later", ["echo x > e/new; mv other e/sub", "mv e z", "rm -r e", "mv e/sub .; rm e/f e/link"])
def test_a_folders_move_shows_what_it_held_at_the_time(waldo, workspace, later):
    plant(workspace, {"d/f": "1\n", "d/sub/g": "2\n", "other": "3\n"})
    os.symlink("f", workspace / "d/link")
    waldo.sh("mv d e", check=True)
    patch = waldo("diff", check=True).stdout
    assert patch.count("rename from") == 2 and "b/e/link" in patch
    waldo.sh(later, check=True)
    for _ in range(3):
        assert waldo("diff", "1", check=True).stdout == patch
        waldo("undo")
    assert waldo("diff", "1", "e/f").stdout == "diff --git a/d/f b/e/f\nrename from d/f\nrename to e/f\n"
