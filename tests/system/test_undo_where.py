"""Which steps a request means: by the folder where it is made, and by what it names."""

import json

import pytest

from support.harness import call
from support.trees import plant


@pytest.fixture
def shop(home):
    plant(home, {"shop/a.py": "0\n"})
    return home / "shop"


def steps(waldo, *args, **options):
    return [json.loads(line) for line in waldo("history", "--json", *args, check=True, **options).stdout.splitlines()]


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_redo_takes_a_step_or_its_undo(waldo, workspace):
    for name in "abc":
        waldo.sh(f"touch {name}", check=True)
    waldo("undo", 1, check=True)
    waldo("undo", 2, check=True)
    waldo("undo", 3, check=True)
    assert "Redid step 1" in waldo("redo", 1, check=True).stdout
    assert "Redid step 2" in waldo("redo", 5, check=True).stdout
    for number, why in (1, "is not undone"), (5, "is redone already"), (7, "is a redo itself"), (99, "no step 99"):
        refused = waldo("redo", number)
        assert refused.returncode == 1 and why in refused.stderr
    assert names(workspace) == ["a", "b"]


def test_redo_keeps_to_a_session(waldo, workspace):
    first, second = (waldo.play(call("shell", command=f"touch {name}"), "done").session for name in "ab")
    waldo("undo", "--session", first, check=True)
    waldo("undo", "--session", second, check=True)
    waldo("redo", "--session", first, check=True)
    assert "nothing to redo" in waldo("redo", "--session", first).stderr
    assert names(workspace) == ["a"]


def test_undo_of_an_undo_is_refused_with_the_remedy(waldo, workspace):
    waldo.sh("touch a", check=True)
    waldo("undo", check=True)
    refused = waldo("undo", 2)
    assert refused.returncode == 1 and "`waldo redo 2`" in refused.stderr and names(workspace) == []
    waldo("redo", 2, check=True)
    assert names(workspace) == ["a"]


def test_one_session_is_redone_from_anywhere(waldo, workspace):
    session = waldo.play(call("shell", command="touch a"), "done").session
    waldo("undo", check=True)
    waldo("redo", "--session", session, cwd="/", check=True)
    assert names(workspace) == ["a"]


def state(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_a_bare_undo_leaves_what_is_unrelated(waldo, home, shop):
    waldo.sh("echo edited > notes", cwd=home, check=True)
    for words in ["undo"], ["undo", "--turn"], ["undo", "--session"], ["diff"]:
        refused = waldo(*words, cwd=shop)
        assert refused.returncode == 1 and "nothing to" in refused.stderr and not refused.stdout
    assert steps(waldo, cwd=shop) == [] and (home / "notes").read_text() == "edited\n"
    assert "--workspace" in waldo("history", "purge", cwd=shop).stderr
    waldo("undo", cwd=home, check=True)
    assert "nothing to redo" in waldo("redo", cwd=shop).stderr
    assert not (home / "notes").exists()


def test_a_subfolder_belongs_to_its_project_but_a_repository_is_its_own(waldo, workspace):
    plant(workspace, {"src/a.c": "", "other/.git/HEAD": ""})
    waldo.sh("touch top", check=True)
    assert "nothing to undo" in waldo("undo", cwd=workspace / "other").stderr
    waldo("undo", cwd=workspace / "src", check=True)
    assert names(workspace) == ["other", "src"]


def test_of_a_step_from_elsewhere_only_the_part_here_is_undone(waldo, home, shop):
    waldo.sh("echo first > shop/a.py", cwd=shop.parent, check=True)
    waldo.sh("echo both > shop/a.py; echo both > notes", cwd=home, check=True)
    assert "notes" not in waldo("diff", cwd=shop, check=True).stdout
    assert "outside" in waldo("undo", cwd=shop, check=True).stderr
    assert (state(shop), (home / "notes").read_text()) == ({"a.py": "first\n"}, "both\n")
    waldo("undo", cwd=shop, check=True)
    assert state(shop) == {"a.py": "0\n"}
    for _ in range(2):
        waldo("redo", cwd=shop, check=True)
    waldo("undo", 2, cwd=shop, check=True)
    assert not (home / "notes").exists()
    refused = waldo("redo", cwd=shop)
    assert refused.returncode == 1 and "`waldo redo 7`" in refused.stderr and not (home / "notes").exists()


def edit_from_three_places(waldo, home, shop):
    for n, where in enumerate([shop, home, waldo.workspace, home, shop], 1):
        flags = ["--allow-write", shop] if where == waldo.workspace else []
        waldo.sh(f"echo {n} > {shop}/a.py; touch {shop}/{n}", cwd=where, flags=flags, check=True)


@pytest.mark.parametrize("where", ["shop", "."])
def test_a_folder_has_one_timeline(waldo, home, shop, where):
    here = home / where
    edit_from_three_places(waldo, home, shop)
    listed = steps(waldo, cwd=here)
    assert [step["argv"][-1].split()[1] for step in listed] == list("12345")
    assert [step["workspace"] for step in listed] == [str(path) for path in (shop, home, waldo.workspace, home, shop)]
    assert [step["step"] for step in listed if step["workspace"] == str(here)] == [1, 2]
    assert f"[from {waldo.workspace}]" in waldo("history", cwd=here).stdout
    for n, step in enumerate(listed, 1):
        assert f"-{n - 1}\n+{n}\n" in waldo("diff", step["step"], cwd=here, check=True).stdout
    for n, step in reversed(list(enumerate(listed))):
        assert f"Undid step {step['step']} " in waldo("undo", cwd=here, check=True).stdout
        assert (shop / "a.py").read_text() == f"{n}\n"
    assert names(shop) == ["a.py"] and "nothing to undo" in waldo("undo", cwd=shop).stderr
    for n in range(1, 6):
        waldo("redo", cwd=[home, shop][n % 2], check=True)
        assert (shop / "a.py").read_text() == f"{n}\n"


def test_a_snapshot_covers_every_workspaces_steps(waldo, home, shop):
    waldo.sh("touch earlier", cwd=shop, check=True)
    before = state(shop)
    waldo("snapshot", "mark", cwd=shop, check=True)
    edit_from_three_places(waldo, home, shop)
    waldo.sh("rm shop/earlier", cwd=home, check=True)
    waldo.sh("touch notes", cwd=home, check=True)
    after = state(shop)
    assert "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-0\n+5\n" in waldo("diff", "mark", cwd=shop, check=True).stdout
    waldo("undo", "--to", "mark", cwd=shop, check=True)
    assert state(shop) == before and (home / "notes").exists()
    for listed in steps(waldo, cwd=shop), steps(waldo, cwd=home), steps(waldo, "--all"):
        assert sum(bool(step.get("undone")) for step in listed) == 6
    waldo("redo", cwd=shop, check=True)
    assert state(shop) == after


def test_another_journals_later_change_is_a_conflict(waldo, home, shop):
    waldo.sh("echo 1 > a.py", cwd=shop, check=True)
    waldo.sh("echo 2 > shop/a.py", cwd=home, check=True)
    refused = waldo("undo", 1, cwd=shop)
    assert refused.returncode == 1 and "a.py" in refused.stderr and state(shop) == {"a.py": "2\n"}
    waldo("undo", *(step["step"] for step in steps(waldo, cwd=shop)), cwd=shop, check=True)
    assert state(shop) == {"a.py": "0\n"}


@pytest.mark.parametrize("later", ["mv shop/new/file shop/other", "rm shop/new/file", "mv shop/new shop/other"])
def test_a_new_file_that_a_later_step_took_away_is_a_conflict(waldo, home, shop, later):
    (shop / "new").mkdir()
    waldo.sh("echo 1 > new/file", cwd=shop, check=True)
    waldo.sh(later, cwd=home, check=True)
    refused = waldo("undo", 1, cwd=shop)
    assert refused.returncode == 1 and f"step {steps(waldo, cwd=shop)[-1]['step']} " in refused.stderr
    waldo("undo", *(step["step"] for step in steps(waldo, cwd=shop)), cwd=shop, check=True)
    assert state(shop) == {"a.py": "0\n"}


def test_a_removed_project_does_not_block_undo_in_home(waldo, home, shop):
    waldo.sh("touch notes", cwd=home, check=True)
    waldo.sh("rm a.py", cwd=shop, check=True)
    shop.rmdir()
    assert "no longer there" in waldo("undo", cwd=home, check=True).stderr
    assert not (home / "notes").exists() and not shop.exists()
