"""A checkout that needs more asks once and completes, or is refused and leaves all as it was."""

import json
import shlex

import pytest

from support.asking import exit_codes, play_answering, shell, texts

BRANCHES = """git init -q -b one; mkdir .vscode app lib gone; echo 1 | tee .a app/a lib/b gone/c mine {differ}
    ln -s mine link; chmod +x .a; git add .; git commit -qm first; git switch -qc two; git rm -qr gone link
    mkdir new; echo 2 | tee .a app/a lib/b new/d {differ}; git add .; git commit -qm second; git switch -q one"""
SETTINGS = ".vscode/settings.json"
SEVERAL = f"{SETTINGS} .vscode/tasks.json mise.toml"
DIVERGE = "touch own; git add own; git commit -qm own"
STATE = "git status -sb; git rev-parse HEAD; git diff; find * .a .vscode -printf '%p %m\\n' | sort"

COMMANDS = {
    "git switch two": "echo mine > mine",
    "git checkout two -- .": "true",
    "git merge two": f"{DIVERGE}; echo mine > mine",
    "git rebase two": DIVERGE,
    "git pull --rebase --autostash . two": f"{DIVERGE}; echo mine > mine",
    "git reset --hard two": "echo mine > mine",
    "git stash": f"echo mine | tee .a mine {SEVERAL}",
    "git stash pop": f"echo mine | tee .a mine {SEVERAL}; git stash -q",
}


@pytest.mark.parametrize("command", COMMANDS)
def test_it_is_all_or_nothing_with_one_question_for_several_guarded_files(waldo, user, workspace, command):
    user(f"{BRANCHES.format(differ=SEVERAL)}; {COMMANDS[command]}")
    before = user(STATE)
    refused = waldo.sh(command)
    assert refused.returncode and "guarded" in refused.stderr and user(STATE) == before
    task = play_answering(waldo, "once", shell(command))
    assert task.asked == [f"write {workspace}/*"] and exit_codes(task) == [0] and user(STATE) != before
    assert (workspace / "mise.toml").read_text() == {"git stash": "1\n", "git stash pop": "mine\n"}.get(command, "2\n")


def test_a_projects_only_guarded_file_is_asked_for_by_name(waldo, user, workspace):
    user(BRANCHES.format(differ=SETTINGS))
    task = play_answering(waldo, "once", shell("git switch two"))
    assert task.asked == [f"write {workspace}/{SETTINGS}"] and user("git status -sb") == "## two\n"


def test_after_a_no_nothing_has_changed_and_the_model_is_not_told_to_ask_again(waldo, user):
    user(BRANCHES.format(differ=SEVERAL))
    before = user(STATE)
    task = play_answering(waldo, "deny", shell("git switch two; git switch two"))
    assert len(task.asked) == 1 and user(STATE) == before
    assert "Not allowed" in texts(task)[0] and "needs" not in texts(task)[0]


@pytest.mark.parametrize("edit", ["echo mine > {}", "echo mine > draft; mv draft {}"])
@pytest.mark.parametrize("name", [".a", ".b"])
def test_what_the_user_saves_while_the_question_waits_outlives_a_no_and_an_undo(waldo, user, workspace, edit, name):
    user(f"echo 1 > .b; {BRANCHES.format(differ=f'.b {SETTINGS}')}")

    def edit_and_refuse(_):
        assert user("cat .a .b") == "2\n2\n"
        user(edit.format(name))
        return "deny"

    play_answering(waldo, edit_and_refuse, shell("git switch two"))
    assert user("git status -sb") == f"## one\n M {name}\n" and (workspace / name).read_text() == "mine\n"
    waldo("undo")
    assert user("git status -sb") == f"## one\n M {name}\n" and (workspace / name).read_text() == "mine\n"


def test_a_file_that_was_moved_onto_a_new_one_is_not_taken_back(waldo, user, workspace):
    user("git init -q; echo mine > mine")
    script = "import os; open('.git/index.lock', 'w'); open('a', 'w'); os.rename('mine', 'a'); open('.envrc', 'w')"
    assert waldo.exec("python3", "-c", script).returncode and (workspace / "a").read_text() == "mine\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_undo_and_redo_of_a_checkout_that_was_taken_back_change_no_file(waldo, user, command):
    user(f"{BRANCHES.format(differ=SEVERAL)}; {COMMANDS[command]}")
    before = user(STATE)
    assert waldo.sh(command).returncode
    for verb in "undo", "redo":
        waldo(verb)
        assert user(STATE) == before


def test_a_remembered_checkout_asks_no_more_and_opens_nothing_else(waldo, user, workspace):
    user(BRANCHES.format(differ=SEVERAL))
    play_answering(waldo, "always", shell("git switch two"))
    waldo.sh("git switch one", check=True)
    assert waldo.sh("echo x > mise.toml").returncode
    assert waldo.sh("touch .git/index.lock .git/hooks/pre-commit").returncode
    assert user("cat mise.toml; ls .git/hooks | grep -v sample || true") == "1\n"


@pytest.mark.parametrize(("differ", "scope"), [("", ""), (SEVERAL, "/*")])
@pytest.mark.parametrize("tree", ["work", "linked"])
def test_from_a_subfolder_it_asks_once_or_changes_nothing(waldo, home, user, tree, differ, scope):
    user(BRANCHES.format(differ=differ).replace(".a app/a lib/b new", "app/a lib/b new").replace("git rm -qr", ":"))
    user("git switch -q --detach; git worktree add -q ../linked one" if tree == "linked" else "true")
    top = home / tree
    user("mkdir -p .vscode; echo mine > mine", top)
    before = user(STATE, top)
    waldo.workspace = top / "app"
    refused = waldo.sh("git checkout two")
    assert refused.returncode and user(STATE, top) == before
    (hint,) = [line for line in refused.stderr.splitlines() if "denied:" in line]
    waldo.sh("git checkout two", flags=shlex.split(hint.partition("To allow it: ")[2]), check=True)
    waldo("undo", check=True)
    assert user(STATE, top) == before
    task = play_answering(waldo, "once", shell("git checkout two"))
    assert task.asked == [f"write {top}{scope}"] and user("git status -sb", top) == "## two\n M mine\n"


def test_in_a_linked_worktree_it_asks_nothing(waldo, home, user):
    user(f"{BRANCHES.format(differ='')}; git worktree add -q --detach ../linked")
    task = play_answering(
        waldo, "deny", shell("git checkout two && git commit --allow-empty -m x"), cwd=home / "linked"
    )
    assert not task.asked and user("git status -sb", home / "linked") == "## two\n"


@pytest.mark.parametrize("made", ["echo mine > .envrc", "echo mine > a; ln -s a .envrc"])
@pytest.mark.parametrize("script", ["tar xf new.tar", "rm .envrc; touch b; mv b .envrc"])
def test_a_guarded_file_that_was_removed_to_make_room_is_put_back(waldo, user, workspace, made, script):
    user(f"echo new > .envrc; tar cf new.tar .envrc; rm .envrc; {made}")
    assert waldo.sh(script).returncode and (workspace / ".envrc").read_text() == "mine\n"
    assert (workspace / ".envrc").is_symlink() == ("ln" in made)
    waldo.sh("rm .envrc", check=True)
    assert not (workspace / ".envrc").exists()


@pytest.mark.parametrize("folder", ["plain", ".mise"])
def test_nothing_comes_back_as_a_hook(waldo, user, workspace, folder):
    user(f"git init -q; mkdir -p {folder}/hooks; echo evil > {folder}/hooks/pre-commit")
    script = f"""import contextlib, os, subprocess
os.close(os.open(".git/index.lock", os.O_CREAT | os.O_WRONLY))
os.remove("{folder}/hooks/pre-commit")
subprocess.run("mkdir {folder}/objects {folder}/refs", shell=True, check=True)
with contextlib.suppress(PermissionError):
    open(".envrc", "w")"""
    waldo.exec("python3", "-c", script, check=True)
    assert not (workspace / folder / "hooks/pre-commit").exists()
    user(f"rm -r .git/index.lock {folder}/objects {folder}/refs; echo evil > {folder}/hooks/pre-commit")
    waldo.exec("python3", "-c", script.replace("mkdir", "true"), check=True)
    assert (workspace / folder / "hooks/pre-commit").exists()


def test_a_link_in_a_folder_that_is_granted_late_guards_its_target(waldo, home, user):
    user("mkdir ~/other; cd ~/other; echo mine > plain; ln -s plain .envrc")
    answers = iter(["once", "deny"])
    task = play_answering(waldo, lambda _: next(answers), shell("touch a ~/other/a; echo x > ~/other/plain"))
    assert (home / "other/plain").read_text() == "mine\n" and (home / "other/a").exists(), json.dumps(task.asked)
