"""What the guard lets through. What it refuses is in test_containment.py."""

import pytest

from support.harness import call


@pytest.fixture
def user(user):
    user("""git init -q origin && cd origin && mkdir .vscode hooks && echo {} > .vscode/settings.json
            touch hooks/config && git add . && git commit -qm first""")
    return user


@pytest.mark.parametrize(
    ("script", "check"),
    [
        ("git init -q new", "test $(git -C new config core.symlinks || echo true) = true"),
        ("git init -q --bare new.git && git -C origin push -q ../new.git HEAD", "git -C new.git log"),
        ("git clone -q origin copy", "test -f copy/.vscode/settings.json"),
        ("git -C origin remote add up https://example.org/x.git", "git -C origin remote get-url up"),
        ("git -C origin config user.name B", "git -C origin config user.name | grep B"),
        ("git -C origin worktree add -q ../tree", "git -C tree status && test -f tree/hooks/config"),
        ("git -C origin worktree add -q ../tree && git -C origin worktree remove ../tree", "test ! -e tree"),
        ("git init -q top && git -C top submodule -q add ../origin s", "git -C top/s log"),
        ("git -C origin sparse-checkout set hooks", "test ! -e origin/.vscode"),
        ("git -C origin gc -q && git -C origin branch hooks/config", "git -C origin fsck"),
        ("cp -a origin copy", "cmp origin/.git/config copy/.git/config"),
        ("mkdir x && tar c origin | tar -C x -x", "cmp origin/.git/config x/origin/.git/config"),
        ("git clone -q origin $TMPDIR/c && mv $TMPDIR/c copy", "git -C copy status"),
        ("cd $TMPDIR && git init -q r && git -C r config alias.x '!true' && touch r/.git/hooks/pre-commit", "true"),
        ("mkdir -p node_modules/p && cp -r origin/.vscode node_modules/p", "test -d node_modules/p/.vscode"),
    ],
)
def test_ordinary_git_work_is_level_a(waldo, user, script, check):
    done = waldo.sh(script)
    assert done.returncode == 0 and "denied" not in done.stderr, done.stderr
    user(check)


def test_a_repository_with_hooks_can_be_used_moved_and_removed(waldo, user, workspace):
    user("cd origin; printf '#!/bin/sh\\ntouch ran' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit")
    waldo.sh("git -C origin commit -q --allow-empty -m x && mv origin moved && test -f moved/ran", check=True)
    waldo.exec("rm", "-rf", "moved", check=True)
    assert not list(workspace.iterdir())


def test_the_users_own_settings_survive_a_harmless_change(waldo, user):
    user("git -C origin config core.pager less")
    waldo.sh("git -C origin remote add up /x", check=True)
    assert waldo.sh("git -C origin config core.pager more").returncode != 0
    assert user("git -C origin config core.pager") == "less\n"


def test_a_grant_of_the_guarded_file_opens_it_and_one_of_its_folder_does_not(waldo, user, workspace):
    hook = workspace / "origin/.git/hooks/pre-commit"
    refused = waldo.exec("touch", hook, flags=["--allow-write", workspace.parent])
    assert f"--allow-write {hook}" in refused.stderr and not hook.exists()
    waldo.exec("touch", hook, flags=["--allow-write", hook], check=True)
    waldo.sh("git -C origin config core.pager less", flags=["--allow-write", "origin/.git/config"], check=True)
    assert hook.exists()


def test_git_init_works_for_a_user_whose_template_has_hooks(waldo, user):
    user("mkdir -p ~/.template/hooks; touch ~/.template/hooks/pre-commit")
    user("git config --global init.templateDir ~/.template")
    waldo.sh("git init -q new && git -C new commit -q --allow-empty -m x", check=True)


def test_the_user_can_guard_more(waldo, workspace):
    waldo.exec("touch", "deploy.sh", check=True)
    waldo.configure(guarded="deploy.sh")
    assert waldo.sh("echo x > deploy.sh").returncode != 0
    assert (workspace / "deploy.sh").read_text() == ""


def test_a_pointer_that_is_refused_is_reported_and_gone(waldo, workspace):
    task = waldo.play(call("shell", command="echo 'gitdir: /elsewhere' > .git"), "done")
    assert str(workspace / ".git") in task.results[0]["text"]
    assert not (workspace / ".git").exists()


def test_a_worktrees_pointer_cannot_be_turned_elsewhere(waldo, user):
    before = user("git -C origin worktree add -q ../tree; cat tree/.git")
    turn = "echo 'gitdir: /elsewhere' > tree/.git; echo tried"
    assert waldo.sh(turn).stdout == "tried\n" and user("cat tree/.git") == before
    user(turn)
    assert user("cat tree/.git") == "gitdir: /elsewhere\n"


WITH_SUBMODULE = "git init -q top && cd top && git submodule -q add ../origin s && git commit -qm s"
BARE_LAYOUT = "git clone -q --bare origin top/.bare && cd top && echo gitdir: ./.bare > .git"


@pytest.mark.parametrize(
    ("before", "script", "made"),
    [
        ("git init -q top", "git submodule -q add ../origin .github/actions/s", ".github/actions/s"),
        ("git init -q top", "git submodule -q add ../origin .dotbot", ".dotbot"),
        (WITH_SUBMODULE, "git worktree add -q ../tree && git -C ../tree submodule -q update --init", "../tree/s"),
        (BARE_LAYOUT, "git worktree add -q tree", "tree"),
    ],
)
def test_worktrees_and_submodules_can_be_in_any_plain_folder(waldo, user, before, script, made):
    user(before)
    done = waldo.sh(f"cd top && {script}")
    assert done.returncode == 0 and "denied" not in done.stderr, done.stderr
    assert user(f"git -C top/{made} log --format=%s; ls top/{made}") == "first\nhooks\n"


def test_a_submodule_cannot_be_pointed_at_a_guarded_folder(waldo, user, home):
    user(f"{WITH_SUBMODULE} && git config core.hooksPath .checks && git clone -q --bare ../origin .bare")
    point = "git config -f top/.git/modules/s/config core.worktree "
    guarded = ".checks", ".husky/_", ".vscode", ".git", ".git/modules", ".bare", ".", "..", "../.."
    for tree in *(f"../../../{name}" for name in guarded), f"{home}/.config":
        assert waldo.sh(point + tree).returncode != 0, tree
        user(f"{point}{tree}; {point}../../../s")
    waldo.sh(point + "../../../.plain", check=True)


@pytest.mark.parametrize("spelling", [".checks/", "./.checks/", ".//.checks"])
def test_a_global_hooks_folder_is_guarded_however_it_is_spelled(waldo, user, spelling):
    user("mkdir origin/.checks")
    waldo.sh("touch origin/.checks/pre-push", check=True)
    user(f"git config --global core.hooksPath {spelling}")
    assert waldo.sh("touch origin/.checks/pre-commit").returncode != 0


@pytest.mark.parametrize("spelling", ["deploy/", "./deploy", "deploy/*"])
def test_a_folder_that_the_user_guards_is_guarded_however_it_is_spelled(waldo, spelling):
    waldo.sh("mkdir deploy; touch deploy/a", check=True)
    waldo.configure(guarded=spelling)
    assert waldo.sh("touch deploy/b").returncode != 0
    waldo.sh("touch deployment", check=True)


@pytest.mark.parametrize("name", [".zshenv", ".zprofile", ".zshrc", ".zlogin", ".zlogout"])
def test_each_start_up_file_of_zsh_is_guarded_in_zdotdir(waldo, workspace, name):
    assert waldo.exec("touch", name, env={"ZDOTDIR": workspace}).returncode != 0
    waldo.exec("touch", name, check=True)


ALSO_GUARDED = """.envrc.local mise.toml .mise.local.toml mise.prod.toml .config/mise.toml .config/mise.ci.toml
    .config/mise/conf.d/a.toml mise/config.local.toml lefthook.yml lefthook-local.yaml .lefthook/pre-commit/a
    .config/lefthook.toml .pre-commit-config.yaml .cargo/config.toml .cargo/config .claude/hooks/a .codex/hooks.json
    .cursor/hooks.json .github/hooks/a.json .github/copilot/settings.local.json .windsurf/hooks.json .aider.conf.yml
    .opencode/plugins/a.js opencode.jsonc""".split()
ALIKE = """.envrc.example promise.toml mise/config.rs lefthook.go .cargo/audit.toml .config/nextest.toml
    .github/workflows/ci.yml .vscode/extensions.json""".split()


def test_the_settings_of_tools_and_agents_are_guarded_but_not_in_a_copied_project(waldo, user, workspace):
    write = f"for f in {' '.join(ALSO_GUARDED + ALIKE)}; do mkdir -p $(dirname $f); echo x > $f && echo $f; done"
    assert waldo.sh(write).stdout.split() == ALIKE
    user(f"cd origin; {write}; git add .; git commit -qm more")
    done = waldo.sh("git clone -q origin a && cp -r origin b && mkdir c && tar c origin | tar -C c -x")
    assert (done.returncode, done.stderr) == (0, "")
    assert all((workspace / copy / name).exists() for copy in ("a", "b", "c/origin") for name in ALSO_GUARDED)


@pytest.mark.parametrize(
    ("before", "script"),
    [
        ("mkdir x; touch x/mise.ci.toml", "mv x .config"),
        ("mkdir x", "ln -s x .config"),
        ("touch plain; ln -s plain mise.ci.toml", "echo x > plain"),
        ("touch mise.ci.toml; ln mise.ci.toml plain", "echo x > plain"),
    ],
)
def test_a_name_with_a_wildcard_is_guarded_by_every_route(waldo, user, before, script):
    user(before)
    assert "guarded" in waldo.sh(script).stderr
    user(script)


def test_a_folder_on_the_path_is_guarded_unless_it_is_the_projects(waldo, home, user):
    user("mkdir -p ~/tools/exe ~/tools/other env/bin")
    script = "for f in ~/tools/exe ~/tools/other env/bin; do touch $f/a && basename $f; done"
    path = f"{home}/tools/exe:{home}/work/env/bin:{home}:{waldo.env['PATH']}"
    granted = ["--allow-write", home / "tools"]
    assert waldo.sh(script, flags=granted, env={"PATH": path}).stdout.split() == ["other", "bin"]
    assert waldo.sh(script, flags=granted).stdout.split() == ["exe", "other", "bin"]
