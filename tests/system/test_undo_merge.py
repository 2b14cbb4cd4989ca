"""A later edit stays when the step is undone, and `diff` still shows the step."""

import json
import os
import subprocess

import pytest

from support.trees import contents_of, history, plant

HOST_TIER = ["--sandbox", "host", "--allow-unconfined"]
LINES = "".join(f"line {n}\n" for n in range(30))
LONG = "".join(f"line {n}\n" for n in range(30000))
IN_PLACE = "text=$(sed 's/^line 5$/step/' f); echo \"$text\" > f"
REPLACING = "sed -i 's/^line 5$/step/' f"


def edit(path, old, new):
    text = path.read_bytes()
    assert old.encode() in text
    path.write_bytes(text.replace(old.encode(), new.encode(), 1))


@pytest.mark.parametrize("flags", [[], HOST_TIER], ids=["linux", "host"])
@pytest.mark.parametrize("script", [IN_PLACE, REPLACING, "sed -i.bak 's/^line 5$/step/' f"])
def test_an_edit_elsewhere_in_the_file_stays(waldo, workspace, script, flags):
    plant(workspace, {"f": LINES})
    waldo.sh(script, flags=flags, check=True)
    patch = waldo("diff", check=True).stdout
    edit(workspace / "f", "line 6\n", "mine\n")
    theirs = contents_of(workspace)
    assert waldo("diff", "1", check=True).stdout == patch
    assert "changed f (merged" in waldo("undo", check=True).stdout
    assert contents_of(workspace) == {"f": LINES.replace("line 6\n", "mine\n").encode()}
    edit(workspace / "f", "line 20\n", "later\n")
    waldo("redo", check=True)
    assert contents_of(workspace) == theirs | {"f": theirs["f"].replace(b"line 20\n", b"later\n")}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1", "utf-16"])
def test_a_merge_is_exact_in_line_ends_and_encoding(waldo, workspace, encoding, end):
    def saved(*lines):
        return end.join(lines).encode(encoding)

    plant(workspace, {"f": saved("é", "2", "3", "4"), "new": saved("step", "2", "3", "4")})
    waldo.exec("cp", "new", "f", check=True)
    plant(workspace, {"f": saved("step", "2", "3", "ü")})
    waldo("undo", check=True)
    assert (workspace / "f").read_bytes() == saved("é", "2", "3", "ü")


@pytest.mark.parametrize(
    ("script", "old", "new"),
    [
        (REPLACING, "step\n", "step, and mine\n"),
        ("printf 'def f():\\n  pass\\n' >> f", "  pass\n", "  pass\n  mine\n"),
        ("printf '\\0' >> f", "line 1\n", "mine\n"),
    ],
    ids=["same-line", "goes-on-from-it", "binary"],
)
def test_an_edit_that_overlaps_stops_the_undo(waldo, workspace, script, old, new):
    plant(workspace, {"f": LINES})
    waldo.sh(script, check=True)
    edit(workspace / "f", old, new)
    theirs = contents_of(workspace)
    for flags in ([], ["--skip-conflicts"]):
        report = json.loads((done := waldo("undo", "--json", *flags)).stdout)
        assert (done.returncode, report["applied"], report["conflicts"]) == (1, False, 1)
    assert contents_of(workspace) == theirs and [step["undone"] for step in history(waldo)] == [False]


@pytest.mark.parametrize("flags", [[], HOST_TIER], ids=["linux", "host"])
@pytest.mark.parametrize("write", ["sed -i '%s' f", "text=$(sed '%s' f); echo \"$text\" > f"], ids=["sed", "in-place"])
def test_edits_between_steps_stay_when_the_steps_are_undone_together(waldo, workspace, write, flags):
    plant(workspace, {"f": LINES})
    waldo("snapshot", "start", check=True)
    wanted = LINES
    for n in (2, 12, 22):
        waldo.sh(write % f"s/^line {n}$/step/", flags=flags, check=True)
        edit(workspace / "f", f"line {n + 3}\n", f"mine {n}\n")
        wanted = wanted.replace(f"line {n + 3}\n", f"mine {n}\n")
    waldo("undo", check=True)
    waldo("undo", "--to", "start", check=True)
    assert (workspace / "f").read_text() == wanted


def test_an_edit_between_steps_that_overlaps_stops_them_all(waldo, workspace):
    plant(workspace, {"f": LINES})
    waldo.sh(REPLACING, check=True)
    edit(workspace / "f", "step", "mine")
    waldo.sh("sed -i 's/^line 20$/step/' f", check=True)
    refused = waldo("undo", "1", "2")
    assert refused.returncode == 1 and "in between" in refused.stderr and "mine" in (workspace / "f").read_text()


def test_an_earlier_step_is_taken_out_from_under_a_later_one(waldo, workspace):
    plant(workspace, {"f": LINES})
    waldo.sh(REPLACING, check=True)
    waldo.sh("sed -i 's/^line 20$/later/' f", check=True)
    waldo("undo", "1", check=True)
    assert (workspace / "f").read_text() == LINES.replace("line 20\n", "later\n")
    waldo("undo", check=True)
    assert (workspace / "f").read_text() == LINES


@pytest.mark.parametrize(
    ("name", "beside", "merges"),
    [
        ("work-journal", [], True),
        ("work-journal", ["work"], False),
        ("f", ["CURRENT"], True),
        ("f", ["CURRENT", "LOCK"], False),
    ],
)
def test_one_name_alone_does_not_make_a_file_part_of_a_database(waldo, workspace, name, beside, merges):
    plant(workspace, {name: LINES} | dict.fromkeys(beside, ""))
    waldo.exec("sed", "-i", "s/^line 5$/step/", name, check=True)
    edit(workspace / name, "line 20\n", "mine\n")
    assert (waldo("undo").returncode == 0) == merges
    assert ("step" not in (workspace / name).read_text()) == merges


def test_a_mode_a_name_and_the_text_are_merged_apart(waldo, workspace):
    plant(workspace, {"f": LINES, "moved": b"\0old", "run": "old\n"})
    waldo.sh(f"{IN_PLACE}; mv moved there; chmod 755 run", check=True)
    (workspace / "f").chmod(0o600)
    plant(workspace, {"there": b"\0mine", "run": "mine\n"})
    waldo("undo", check=True)
    assert contents_of(workspace) == {"f": LINES.encode(), "moved": b"\0mine", "run": b"mine\n"}
    assert [(workspace / name).stat().st_mode & 0o711 for name in ("f", "run")] == [0o600, 0o600]


@pytest.mark.parametrize(("name", "returns"), [("envrc", True), (".envrc", False)])
def test_no_later_edit_is_carried_to_a_hidden_name(waldo, workspace, name, returns):
    plant(workspace, {name: "old\n"})
    waldo.exec("mv", name, "aside", flags=["--allow-write", workspace / name], check=True)
    plant(workspace, {"aside": "later\n"})
    waldo("undo")
    assert (workspace / name).exists() == returns


def test_an_append_to_a_long_file_is_shown_and_merged_though_only_its_end_was_saved(waldo, workspace, home):
    plant(workspace, {"f": LONG})
    plant(home, {"copy/f": LONG})
    for word in ("one", "two"):
        waldo.sh(f"echo {word} >> f", check=True)
    edit(workspace / "f", "line 3\n", "mine, and longer\n")
    assert "@@ -29999,3 +29999,4 @@\n line 29998\n line 29999\n one\n+two\n" in waldo("diff", check=True).stdout
    subprocess.run(["git", "apply"], input=waldo("diff", "1", "2").stdout, text=True, cwd=home / "copy", check=True)
    assert (home / "copy/f").read_text() == LONG + "one\ntwo\n"
    waldo("undo", "1", "2", check=True)
    assert (workspace / "f").read_text() == LONG.replace("line 3\n", "mine, and longer\n")


@pytest.mark.parametrize("earlier", ["true", IN_PLACE.replace("5", "50")], ids=["first", "in-between"])
def test_no_merge_leaves_in_a_step_whose_text_the_journal_had_no_room_for(waldo, workspace, earlier):
    plant(workspace, {"f": LONG})
    waldo("snapshot", "start", check=True)
    waldo.sh(earlier, check=True)
    waldo.configure(journal_size="2M")
    waldo("stop", check=True)
    waldo.sh(IN_PLACE.replace("step", "a step"), check=True)
    waldo.sh("echo end >> f", check=True)
    edit(workspace / "f", "line 900\n", "mine\n")
    theirs = contents_of(workspace)
    assert waldo("undo", "--to", "start").returncode == 1 and contents_of(workspace) == theirs
    assert "merged" in waldo("undo", check=True).stdout


def test_a_long_log_that_was_appended_to_and_rotated_is_shown(waldo, workspace, home):
    plant(workspace, {"f": LONG})
    plant(home, {"copy/f": LONG})
    waldo.sh("echo end >> f; mv f f.1; echo new > f", check=True)
    subprocess.run(["git", "apply"], input=waldo("diff", check=True).stdout, text=True, cwd=home / "copy", check=True)
    assert contents_of(home / "copy") == contents_of(workspace)


@pytest.mark.parametrize("later", ["rm -r ./*", "for f in $(find . -type f); do echo mine > $f; done"])
def test_a_steps_diff_is_the_same_whatever_a_person_does_next(waldo, workspace, later):
    plant(workspace, {"f": LINES, "long": LONG, "image": b"\0old", "tool": "x\n", "a": "a\n", "b": "b\n"})
    plant(workspace, {"d/one": "1\n", "d/sub/two": "2\n"})
    script = f"{REPLACING}; sed -i 7d long; echo x >> image; chmod +x tool; mv a b; echo n > new; mv d e"
    waldo.sh(script, check=True)
    patch = waldo("diff", check=True).stdout
    assert patch.count("diff --git") == 8 and "Binary file image" in patch
    (workspace / "e/mine").write_text("mine\n")
    subprocess.run(later, shell=True, cwd=workspace, check=True)
    assert waldo("diff", "1", check=True).stdout == patch


@pytest.mark.parametrize("script", [IN_PLACE, REPLACING])
def test_a_change_that_the_person_has_taken_back_is_no_conflict(waldo, workspace, script):
    plant(workspace, {"f": LINES})
    waldo.sh(f"{script}; touch new", check=True)
    plant(workspace, {"f": LINES})
    waldo("undo", check=True)
    assert os.listdir(workspace) == ["f"] and (workspace / "f").read_text() == LINES
