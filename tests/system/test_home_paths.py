"""A path that starts with ~ means home wherever it is given, and never makes a folder of that name."""

import os
import pwd
import subprocess

import pytest

from support.harness import ROOT, call


@pytest.fixture
def make(home):
    """Runs make from dash, in a checkout whose programs and manual are stand-ins, so that nothing is built."""
    checkout = home / "checkout"
    (checkout / "build/manual").mkdir(parents=True)
    for name in ("Makefile", "mk", "README.md", "docs"):
        (checkout / name).symlink_to(ROOT / name)
    (checkout / "rules").mkdir(parents=True)
    (checkout / "rules/data").symlink_to(ROOT / "rules/data")
    built = ["build/waldo", *(f"build/manual/waldo.{end}" for end in ("1", "5", "bash", "zsh", "fish"))]
    for name in built:
        (checkout / name).touch()
    line = f"make PROGRAMS=build/waldo -o all -o {' -o '.join(built)}"

    def run(words):
        env = {"PATH": "/usr/bin:/bin", "HOME": str(home)}
        return subprocess.run(["dash", "-c", f"{line} {words}"], cwd=checkout, env=env, capture_output=True, text=True)

    before = sorted(os.listdir(checkout))
    yield run
    assert sorted(os.listdir(checkout)) == before


@pytest.mark.parametrize(
    ("words", "root"),
    [
        ("PREFIX=~/.local", ".local"),
        ("PREFIX=~", "."),
        ('''PREFIX="~/Ada's  tools"''', "Ada's  tools"),
        ("PREFIX=../opt", "opt"),
        ("DESTDIR=~/stage PREFIX=/usr", "stage/usr"),
        ("DESTDIR=../stage", "stage/usr/local"),
    ],
)
def test_install_and_uninstall_go_where_a_person_means(make, home, words, root):
    done = make(f"install {words}")
    assert done.returncode == 0, done.stderr
    assert os.path.samefile(done.stdout.split("installed ")[1].strip(), home / root / "lib/waldo/waldo")
    assert make(f"uninstall {words}").returncode == 0 and not (home / root / "lib/waldo").exists()


@pytest.mark.parametrize(
    ("words", "why"),
    [
        ("PREFIX=~no-such-user/x", "names no home"),
        ("'PREFIX=$HOME/.local'", "give a whole path"),
        ("DESTDIR=../stage PREFIX=./usr", "give a whole path"),
        ("BUILD='a b'", "no space"),
    ],
)
def test_install_refuses_a_place_that_nobody_means(make, words, why):
    done = make(f"install {words}")
    assert done.returncode and why in done.stderr


def test_make_spells_out_a_users_home_and_the_build_folder(make, home):
    assert f"cd '{pwd.getpwnam('root').pw_dir}/x'" in make("-n uninstall PREFIX=~root/x").stdout
    assert f"WALDO_BIN={home}/out/bin " in make("-n system BUILD=~/out").stdout


@pytest.mark.parametrize("start", ["~", "$HOME", "${HOME}"])
def test_flags_variables_and_tools_take_home_as_a_shell_would(waldo, home, workspace, start):
    waldo.env["WALDO_HOME"] = f"{start}/.waldo"
    (home / "notes").mkdir()
    steps = [call("write", path=f"{start}/notes/a", content="x"), call("shell", command="pwd", cwd=start), "done"]
    task = waldo.play(*steps, flags=[f"--allow-write={start}/notes"])
    assert (home / "notes/a").exists() and task.results[1]["text"].strip() == str(home)
    waldo("undo", f"--workspace={start}/work", f"{start}/notes/a", check=True)
    assert not (home / "notes/a").exists() and (waldo.dir / "hands.db").exists() and not os.listdir(workspace)


def test_a_tool_takes_a_users_name_and_leaves_other_names_alone(waldo, workspace):
    user = pwd.getpwuid(os.getuid())
    by_name = f"~{user.pw_name}/{os.path.relpath(workspace, os.path.realpath(user.pw_dir))}/a"
    waldo.play(*(call("write", path=path, content="x") for path in (by_name, "~$draft.docx", "$id/route.tsx")), "done")
    assert sorted(os.listdir(workspace)) == ["$id", "a", "~$draft.docx"]
