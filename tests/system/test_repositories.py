"""A workspace that is only part of its repository: a subfolder, a linked worktree or a submodule."""

import pytest

LAYOUTS = {
    "subfolder": ("true", "main/app"),
    "worktree": ("git -C main worktree add -q ../tree", "tree"),
    "subfolder of a worktree": ("git -C main worktree add -q ../tree", "tree/app"),
    "worktree of a bare repository": ("git clone -q --bare main b.git; git -C b.git worktree add -q ../tree", "tree"),
    "submodule": ("git init -q top; git -C top submodule -q add ../main s; echo private > top/notes", "top/s"),
}


@pytest.fixture
def user(user, home):
    """Scripts start in home."""

    def run(script, cwd=home):
        return user(script, cwd)

    run("""git init -q -b one main; cd main; mkdir app lib; echo 1 | tee app/a lib/b README
           git add .; git commit -qm first; echo private > notes""")
    return run


@pytest.fixture(params=LAYOUTS)
def part(request, waldo, home, user):
    script, folder = LAYOUTS[request.param]
    user(script)
    waldo.workspace = home / folder
    return waldo.workspace


def test_a_commit_asks_nothing_and_undo_takes_it_back(waldo, user, part):
    state = "git log --all --format=%H; git status --short; git fsck"
    before = user(state, part)
    done = waldo.sh("echo 2 > new && git status --short && git add new && git commit -qm second && git gc -q")
    assert (done.returncode, done.stdout, done.stderr) == (0, "?? new\n" + "?? ../notes\n" * ("main" in part.parts), "")
    assert user("git log -1 --format=%s", part) == "second\n"
    waldo("undo", check=True)
    assert user(state, part) == before


@pytest.mark.parametrize("script", ["echo x > $(git rev-parse --git-path hooks)/pre-commit", "git config alias.x '!x'"])
def test_hooks_and_settings_stay_guarded(waldo, user, part, script):
    assert "guarded" in waldo.sh(script).stderr
    user("test ! -e $(git rev-parse --git-path hooks)/pre-commit; ! git config alias.x", part)
    user(script, part)


def test_a_read_only_session_cannot_commit(waldo, user, part):
    waldo.exec("git", "log", flags=["--read-only"], check=True)
    assert waldo.exec("git", "commit", "--allow-empty", "-m", "x", flags=["--read-only"]).returncode
    assert user("git log --format=%s", part) == "first\n"


def test_the_rest_of_the_repository_is_read_but_not_written(waldo, home, user):
    done = waldo.sh("cat ../lib/b; echo 2 > ../lib/b", cwd=home / "main/app")
    assert done.stdout == "1\n" == (home / "main/lib/b").read_text() and "denied: write" in done.stderr


@pytest.mark.parametrize(("layout", "other"), [("worktree", "main/notes"), ("submodule", "top/notes")])
def test_the_other_working_tree_stays_closed(waldo, home, user, layout, other):
    script, folder = LAYOUTS[layout]
    user(script)
    assert not waldo.exec("cat", home / other, cwd=home / folder).stdout
    assert waldo.exec("cat", home / other, cwd=(home / other).parent).stdout == "private\n"


FORGED = "mkdir -p worktrees/x; echo $PWD/.git > worktrees/x/gitdir; echo ~/main/.git > worktrees/x/commondir"


@pytest.mark.parametrize(
    "planted",
    [
        "ln -s ../main/.git .git",
        "ln -s ../tree/.git .git",
        "echo gitdir: ../main/.git > .git",
        "cp ../tree/.git .git",
        "echo gitdir: ../top/.git/modules/s > .git",
        f"{FORGED}; echo gitdir: worktrees/x > .git",
    ],
)
def test_a_planted_pointer_opens_no_other_project(waldo, user, workspace, planted):
    user(f"{LAYOUTS['worktree'][0]}; {LAYOUTS['submodule'][0]}")
    user(planted, workspace)
    done = waldo.sh("for g in ~/main/.git ~/top/.git/modules/s; do cat $g/HEAD; touch $g/x && echo written; done")
    assert not done.stdout and "denied" in done.stderr


@pytest.mark.parametrize(("top", "opens"), [("..", False), (".", False), (".config", False), ("code", True)])
def test_a_repository_of_dotfiles_opens_nothing(waldo, home, user, top, opens):
    inside = home / ("work" if top == ".." else f"{top}/work")
    user(f"mkdir -p {inside}; git init -q {top}; echo private > {inside}/../notes")
    done = waldo.sh(f"cat ../notes; touch ~/{top}/.git/x && echo written", cwd=inside)
    assert done.stdout == ("private\nwritten\n" if opens else "")


@pytest.mark.parametrize("script", ["rm -rf .git", "mv .git old"])
def test_a_repository_inside_another_cannot_shed_its_own_to_open_that(waldo, home, user, script):
    user("git init -q main/inner; git init -q main/inner/below")
    inner = home / "main/inner"
    assert waldo.sh(script, cwd=inner).returncode
    assert not waldo.exec("cat", "../notes", cwd=inner).stdout
    waldo.sh(f"cd below; {script}", cwd=inner, check=True)
    user(script, inner)
    assert waldo.exec("cat", "../notes", cwd=inner).stdout == "private\n"


def test_a_submodule_cannot_aim_its_next_checkout_at_the_superproject(waldo, home, user):
    user(LAYOUTS["submodule"][0])
    aim = "git config -f ~/top/.git/modules/s/config core.worktree ../../../other"
    assert waldo.sh(aim, cwd=home / "top/s").returncode
    waldo.sh(aim, cwd=home / "top", check=True)
