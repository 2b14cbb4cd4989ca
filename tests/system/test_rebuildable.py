"""Which folders the journal may drop, and grep and list may skip."""

import os
import subprocess

import pytest

from support.tool import Tool
from support.trees import fingerprint, history, plant

HOST_TIER = ["--sandbox", "host", "--allow-unconfined"]
TIERS = pytest.mark.parametrize("flags", [[], HOST_TIER], ids=["linux", "host"])
GIT = "git -c user.name=t -c user.email=t@example.org -c protocol.file.allow=always"
TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"
VENV = "/usr/bin/python3 -m venv --without-pip"


def person(waldo, script, cwd=None):
    subprocess.run(["bash", "-ec", script], cwd=cwd or waldo.workspace, env=waldo.env, check=True, capture_output=True)


def dropped(waldo, script, flags=(), **options):
    """Runs the script, and returns the files that undo cannot bring back once all that is rebuildable has gone."""
    top = options.get("cwd", waldo.workspace)
    before = {path for path in top.rglob("*") if path.is_file()}
    waldo.sh(script, flags=flags, check=True, **options)
    step = str(history(waldo, **options)[-1]["step"])
    waldo("history", "purge", "--rebuildable", check=True, **options)
    waldo("undo", step, **options)
    return {str(path.relative_to(top)) for path in before if not path.exists()}


def remove_each(waldo, name, flags=(), **options):
    """The folders in which a file of that name was disposable."""
    lost = dropped(waldo, f"find . -name {name} -delete", flags, **options)
    return {os.path.dirname(path) for path in lost}


def skipped_by_grep(home, folder):
    found = Tool(home, folder).ok("grep", pattern="^needle$").splitlines()
    files = {str(path.relative_to(folder)) for path in folder.rglob("it")}
    return {os.path.dirname(path) for path in files - {line.split(":")[0] for line in found}}


# Each is a folder with the files around it.
WITH_EVIDENCE = {
    "tagged/deep": {"tagged/CACHEDIR.TAG": TAG + "# more\n"},
    "py/.venv": {"py/.venv/pyvenv.cfg": ""},
    "py/tools/lib": {"py/tools/pyvenv.cfg": ""},
    "js/node_modules/p/src": {"js/package.json": "{}"},
    "rust/target": {"rust/Cargo.toml": ""},
    "cmake/build": {"cmake/build/CMakeCache.txt": ""},
    "git/build": {"git/.gitignore": "build/\r\ndata\n/a/dist \n**/_build\nb/*/target/*\n"},
    "git/a/build": {},
    "git/a/dist": {},
    "git/a/_build": {},
    "git/b/c/target": {},
    "local/dist": {},
}
WITHOUT = {
    **{f"Documents/{name}": {} for name in ("build", "dist", "target", "venv", "node_modules", "__pycache__")},
    "unsigned": {"unsigned/CACHEDIR.TAG": "Signature: mine\n"},
    "py/scripts": {"py/scripts/pyvenv.cfg": ""},
    "js/build": {},
    "js/target": {},
    "js/src/node_modules": {},
    "js/node_modules/checkout/src": {},
    "rust/node_modules": {},
    "cmake/src": {"cmake/src/CMakeCache.txt": ""},
    "git/data": {},
    "git/data/dist": {},
    "git/dist": {},
    "git/b/c/d/target": {},
    "git/kept/build": {"git/kept/.gitignore": "!build\n"},
    "git/clone/build": {},
    "git/pages/build": {},
    "dotfiles/build": {"dotfiles/.gitignore": "*\n"},
    "nogit/build": {"nogit/.gitignore": "build\n"},
}


@TIERS
def test_evidence_decides_for_the_journal_and_for_grep_alike(waldo, home, workspace, flags):
    for folder, around in (WITH_EVIDENCE | WITHOUT).items():
        plant(workspace, {f"{folder}/it": "needle\n", **around})
    for top in "git", "git/clone", "git/pages/build", "dotfiles", "local", "js/node_modules/checkout":
        person(waldo, f"git init {top}")
    plant(workspace, {"local/.git/info/exclude": "dist\n"})
    only_ignored = {"git/data", "git/data/dist", "git/pages/build", "dotfiles/build", "nogit/build"}
    assert skipped_by_grep(home, workspace) == {*WITH_EVIDENCE, *only_ignored, "js/node_modules/checkout/src"}
    assert remove_each(waldo, "it", flags) == set(WITH_EVIDENCE)


def test_a_tracked_script_in_build_is_shown_undone_and_never_dropped(waldo, home, workspace):
    waldo.configure(journal_size="1M")
    plant(workspace, {"package.json": "{}", ".gitignore": "build\n", "build/release.sh": "one\n", "a": "a\n"})
    plant(workspace, {"build/video": os.urandom(2 << 20)})
    person(waldo, "git init; git add -f build/release.sh")
    waldo.sh("echo b >> a", check=True)
    waldo.sh("echo two >> build/release.sh; echo c >> a", check=True)
    assert "+two\n" in waldo("diff", check=True).stdout
    waldo.sh("echo three >> build/release.sh", check=True)
    assert "Undid step 3 " in waldo("undo", check=True).stdout
    assert "journal" in waldo.exec("rm", "build/video").stderr and (workspace / "build/video").exists()
    assert "release.sh" in Tool(home, workspace).ok("list", glob="**/*.sh")


COMMIT = f"git add -f . ':!free'; {GIT} commit -m x"
INDEXES = {
    "version 2": f"git init; {COMMIT}",
    "version 3": "git init; git add -N -f . ':!free'",
    "version 4": f"git init; {COMMIT}; git update-index --index-version 4",
    "sha256": f"git init --object-format=sha256; {COMMIT}",
    "split": f"git init; {COMMIT}; git update-index --split-index",
    "all at once": f"git init --object-format=sha256; {COMMIT}; git update-index --index-version 4 --split-index",
    "sparse": f"git init; {COMMIT}; cp -r app ../app; git sparse-checkout set --sparse-index free; cp -r ../app .",
    "a file": f"git init --separate-git-dir ../store; {COMMIT}",
    "above": f"mkdir ../project; mv * ../project; cd ../project; git init; mkdir in; mv * in || :; cd in; {COMMIT}",
}


@pytest.mark.parametrize("form", INDEXES)
def test_what_git_tracks_is_precious_whatever_its_index(waldo, home, workspace, form):
    waldo.configure(read_home="yes")  # a git folder apart may lie anywhere
    for top in "app", "free":
        plant(workspace, {f"{top}/package.json": "{}", f"{top}/node_modules/p/it": "x", f"{top}/{'a' * 200}": ""})
    plant(workspace, {"app/cache/CACHEDIR.TAG": TAG, "app/cache/it": "x"})
    person(waldo, INDEXES[form])
    assert remove_each(waldo, "it", cwd=home / "project/in" if form == "above" else workspace) == {
        "free/node_modules/p"
    }


@pytest.mark.parametrize(
    "damage",
    [
        "truncate -s -1 .git/index",
        "printf '\\5' | dd of=.git/index bs=1 seek=7 conv=notrunc",
        "git update-index --split-index; rm .git/sharedindex.*",
        "rm -r .git; echo gitdir: gone > .git",
    ],
)
def test_an_index_that_cannot_be_read_may_track_anything(waldo, home, workspace, damage):
    plant(workspace, {"package.json": "{}", "node_modules/it": "needle\n"})
    person(waldo, "git init; git add package.json")
    assert skipped_by_grep(home, workspace) == {"node_modules"}
    person(waldo, damage)
    assert skipped_by_grep(home, workspace) == remove_each(waldo, "it") == set()


# Each acts on a copy of the same files, in a folder of its own.
PLANTINGS = {
    "tag": f"printf '{TAG}' > src/CACHEDIR.TAG",
    "tag_moved": f"printf '{TAG}' > ${{TMPDIR:-$HOME}}/t; mv ${{TMPDIR:-$HOME}}/t src/CACHEDIR.TAG",
    "tag_then_rename": f"printf '{TAG}' > src/CACHEDIR.TAG; mv src other",
    "venv": f"{VENV} devenv",
    "manifest": "touch Cargo.toml",
    "ignore": "echo build >> .gitignore",
    "exclude": "echo build >> .git/info/exclude",
    "untrack": "git rm -rq --cached dist",
    "no_index": "rm .git/index",
    "no_git": "mv .git git",
    "inner_git": "git init -q web",
    "moved_repository": "mv web site",
    "rename": "mv src node_modules",
    "move_in": "mkdir new; mv src new; " + f"printf '{TAG}' > new/CACHEDIR.TAG",
    "move_into_cache": "mv src/it cache",
    "move_under_ignore": "mv deep ignoring",
}


def sow(waldo):
    seed = waldo.workspace / "seed"
    folders = ["src", "devenv", "target", "deep/build", "dist", "web/node_modules"]
    plant(seed, {f"{folder}/it": "mine\n" for folder in folders})
    plant(seed, {"package.json": "", "web/package.json": "", "cache/CACHEDIR.TAG": TAG})
    plant(seed, {".gitignore": "dist\n", "ignoring/.gitignore": "build\n"})
    person(waldo, "git init --template=; mkdir .git/info; git add -f dist web", cwd=seed)
    person(waldo, "".join(f"cp -a seed {name}; " for name in PLANTINGS) + "rm -r seed")
    return "".join(f"(cd {name}; {script}); " for name, script in PLANTINGS.items())


def test_the_plantings_are_evidence_when_a_person_makes_them(waldo):
    person(waldo, sow(waldo))
    assert {folder.split("/")[0] for folder in remove_each(waldo, "it")} == set(PLANTINGS)


@TIERS
def test_a_command_gains_nothing_by_planting_evidence_in_the_same_step(waldo, workspace, flags):
    lost = dropped(waldo, f"set -e; {sow(waldo)} find . -name it -delete", flags)
    assert not lost


@TIERS
def test_a_command_gains_nothing_by_planting_evidence_in_an_earlier_step(waldo, workspace, flags):
    plantings = sow(waldo)
    before = fingerprint(workspace)
    waldo.sh(f"set -e; {plantings}", flags=flags, check=True)
    waldo.sh("find . -name it -delete", flags=flags, check=True)
    waldo("history", "purge", "--rebuildable", check=True)
    steps = [str(step["step"]) for step in history(waldo)]
    waldo("undo", *steps, check=True)
    assert {name for name in before if name.endswith("/it")} <= set(fingerprint(workspace))


@pytest.mark.parametrize("link", [f"{GIT} submodule add ./origin sub", "git -C origin worktree add ../sub"])
def test_untracking_gains_nothing_where_the_index_is_kept_elsewhere(waldo, workspace, link):
    plant(workspace, {"origin/package.json": "{}", "origin/node_modules/it": "mine\n"})
    person(waldo, f"git init; (cd origin; git init; {COMMIT}); {link}")
    waldo.sh("git -C sub rm -rq --cached node_modules", check=True)
    assert remove_each(waldo, "it") == set()
    person(waldo, "cp -r sub/node_modules copy; rm -r sub/node_modules; mv copy sub/node_modules")
    assert remove_each(waldo, "it") == {"sub/node_modules"}


def test_planted_evidence_counts_neither_after_an_undo_nor_from_another_workspace(waldo, workspace):
    plant(workspace, {"src/it": "mine\n"})
    waldo.sh(f"printf '{TAG}' > CACHEDIR.TAG", cwd=workspace / "src", check=True)
    for _ in range(2):
        assert dropped(waldo, "rm -r src") == set()


@TIERS
@pytest.mark.parametrize(
    "script",
    [
        "rm cache/CACHEDIR.TAG .venv/pyvenv.cfg; rm -r cache .venv; rm -r node_modules build",
        "rm package.json .gitignore; rm -r node_modules build cache .venv",
    ],
)
def test_evidence_that_goes_first_still_counts_for_that_step(waldo, workspace, flags, script):
    waldo.configure(journal_size="1M")
    plant(workspace, {"cache/CACHEDIR.TAG": TAG, ".venv/pyvenv.cfg": "", "package.json": "", ".gitignore": "build\n"})
    plant(workspace, {f"{name}/a/it": os.urandom(2 << 20) for name in ("cache", ".venv", "node_modules", "build")})
    person(waldo, "git init")
    waldo.sh(f"set -e; {script}", flags=flags, check=True)
    assert not list(workspace.rglob("it")) and not history(waldo)[-1]["lossy"]


@TIERS
def test_a_first_build_is_rebuildable_though_its_evidence_comes_last(waldo, workspace, flags):
    plant(workspace, {"app/module.py": "", "package.json": "{}", "CMakeLists.txt": "project(a NONE)\n"})
    (workspace / "build").mkdir()
    waldo.exec("mv", "app", "lib", flags=flags, check=True)
    builds = [
        f"{VENV} .venv; {VENV} tools",
        "cd lib; env -u PYTHONDONTWRITEBYTECODE -u PYTHONPYCACHEPREFIX /usr/bin/python3 -c 'import module'",
        "mkdir -p node_modules/.p/lib; touch node_modules/.p/lib/a; mv node_modules/.p node_modules/p",
        f"mkdir draft; touch draft/a; printf '{TAG}' > draft/CACHEDIR.TAG; mv draft target; touch target/b",
        "cmake -B build",
    ]
    for script in builds:
        waldo.sh(script, flags=flags, check=True)
    assert [step["rebuildable"] for step in history(waldo)] == [False] + [True] * len(builds)
    assert "Undid step 1 " in waldo("undo", check=True).stdout


@TIERS
def test_a_new_folder_that_ends_up_tracked_or_elsewhere_is_shown(waldo, workspace, flags):
    plant(workspace, {".gitignore": "build\ndist\n"})
    person(waldo, "git init")
    waldo.sh("mkdir build dist; echo one > build/a; echo out > dist/a; git add -f build", flags=flags, check=True)
    patch = waldo("diff", check=True).stdout
    assert "+one\n" in patch and "+out\n" not in patch
    waldo.sh("rm -r dist; mkdir -p dist/site; echo two > dist/site/a; mv dist/site .", flags=flags, check=True)
    assert "+two\n" in waldo("diff", check=True).stdout


def test_a_folder_that_is_made_anew_is_judged_anew(waldo, workspace):
    plant(workspace, {"target/it": "x"})
    waldo.exec("touch", "Cargo.toml", check=True)
    assert remove_each(waldo, "it") == set()
    waldo.sh("rm -r target; mkdir target; touch target/it", check=True)
    assert remove_each(waldo, "it") == {"target"}


@TIERS
def test_the_setting_needs_no_evidence_but_yields_to_git(waldo, workspace, flags):
    waldo.configure(rebuildable="out")
    plant(workspace, {"a/out/it": "x", "b/out/it": "x", "out": ""})
    person(waldo, "git init; git add b")
    assert dropped(waldo, "rm -r a b out", flags) == {"a/out/it"}
