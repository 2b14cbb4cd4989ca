"""history, undo, redo and snapshot, as a person uses them."""

import json
import os
import shutil
import subprocess

import pytest

from support.harness import call, wait_for
from support.trees import differences, fingerprint, history, paused_script, plant

HOST_TIER = ["--sandbox", "host", "--allow-unconfined"]
GIT = "git -c user.name=t -c user.email=t@example.org"


@pytest.fixture
def project(workspace):
    plant(workspace, {"src/a.c": "a\n", "src/b.c": "b\n", "src/deep/c.c": "c\n", "notes": "one\n"})
    return workspace


def edit(path, text):
    with open(path, "a") as file:
        file.write(text)


@pytest.mark.parametrize(
    "script",
    [
        "rm -rf src",
        "sed -i s/a/z/ src/*.c",
        "mv src lib && echo x > lib/a.c && mkdir src && echo y > src/a.c",
        "mv src/a.c t && mv src/b.c src/a.c && mv t src/b.c",
        "chmod -R a-w src",
        "echo x > src/deep/new && chmod 000 src/deep/c.c src/deep src",
        "rm -r src && echo file > src && rm notes && mkdir notes",
        "cp -a src $TMPDIR/s && rm -r src && mv $TMPDIR/s lib && mv notes $TMPDIR",
        "for i in $(seq 30); do mkdir $(printf %0200d $i) && cd $_ || break; done 2>/dev/null; true",
    ],
)
def test_undo_takes_back_a_script_down_to_the_folders_times(waldo, project, script):
    before = fingerprint(project, folder_times=True)
    waldo.sh(script, check=True)
    assert len(history(waldo)) == 1
    waldo("undo", "--keep-times", check=True)
    assert not differences(project, before, folder_times=True)


@pytest.mark.parametrize("script", ["git reset --hard HEAD~", "git clean -fdx", "rm -rf .git", "mv .git aside"])
def test_undo_covers_git_and_ignored_files(waldo, project, script):
    plant(project, {".gitignore": "*.log\n", "run.log": "kept\n"})
    commit = f"git add -A && {GIT} commit -qm"
    subprocess.run(f"git init -q && {commit} 1 && echo 2 >> notes && {commit} 2", shell=True, cwd=project, check=True)
    plant(project, {".git/hooks/pre-commit": "#!/bin/sh\n", "src/a.c": "not committed\n"})
    before = fingerprint(project)
    waldo.sh(script, check=True)
    assert fingerprint(project) != before
    waldo("undo", "--keep-times", check=True)
    assert not differences(project, before)


def test_looking_with_git_status_is_no_conflict_but_staging_is(waldo, project):
    def user(script):
        subprocess.run(script, shell=True, cwd=project, check=True, capture_output=True)

    user(f"git init -q && git add -A && {GIT} commit -qm 1 && echo mine >> notes")
    waldo.sh("git reset -q --hard", check=True)
    user("touch -d yesterday src/a.c")
    index = (project / ".git/index").read_bytes()
    waldo.sh("git status", check=True)
    assert len(history(waldo)) == 1
    user("git status")
    assert (project / ".git/index").read_bytes() != index
    waldo("undo", "--dry-run", check=True)
    user("touch new && git add new")
    assert ".git/index" in waldo("undo").stderr
    user("git rm -q --cached new")
    waldo("undo", check=True)
    assert (project / "notes").read_text().endswith("mine\n")


def test_a_step_that_changes_nothing_leaves_nothing(waldo, project):
    waldo.exec("cat", "notes", check=True)
    assert not list(waldo.dir.glob("journals/*/*"))
    waldo.sh("touch lock && rm lock && : >> notes && mv notes n && mv n notes", check=True)
    assert history(waldo) == []
    assert not list(waldo.dir.glob("journals/*/steps/*"))
    done = waldo("undo")
    assert (done.returncode, done.stderr) == (1, "waldo: nothing to undo\n")


def test_history_lists_steps_files_and_one_files_versions(waldo, project):
    waldo.sh("echo two >> notes; rm src/a.c; echo n > 'new\x1b[0m'; mv src/deep src/far", check=True)
    waldo.exec("touch", "other", check=True)
    waldo.exec("rm", "notes", check=True)
    first = history(waldo)[0]
    assert (first["added"], first["changed"], first["removed"]) == (1, 2, 1)
    assert [(file["kind"], os.path.relpath(file["path"], project)) for file in first["files"]] == [
        ("added", "new\x1b[0m"),
        ("changed", "notes"),
        ("removed", "src/a.c"),
        ("moved", "src/far"),
    ]
    versions = [(step["step"], step["files"][0]["old_size"]) for step in history(waldo, "notes")]
    assert versions == [(1, 4), (3, 8)]
    shown = waldo("history", "1", check=True).stdout
    assert "src/deep -> src/far/" in shown and "4 B -> 8 B" in shown and "\x1b" not in shown
    assert "The last 1 of 3 steps" in waldo("history", "-n", "1").stdout


def test_undo_works_from_below_from_a_granted_folder_and_by_name(waldo, project, home):
    plant(home, {"Documents/letter": "dear\n", "elsewhere/x": ""})
    for where, flags in [(project / "src", []), (home / "Documents", []), (home / "elsewhere", ["-C", project])]:
        waldo.exec("rm", home / "Documents/letter", flags=["--allow-write", home / "Documents"], check=True)
        waldo("undo", *flags, cwd=where, check=True)
        assert (home / "Documents/letter").read_text() == "dear\n"
    lost = waldo("undo", cwd=home / "elsewhere")
    assert lost.returncode == 1 and "history --all" in lost.stderr
    assert {step["workspace"] for step in history(waldo, "--all", cwd="/")} == {str(project)}


def test_one_path_can_be_undone_and_then_the_rest(waldo, project):
    before = fingerprint(project)
    waldo.sh("rm -rf src; sed -i s/one/1/ notes; touch new", check=True)
    waldo("undo", "src/deep/c.c", "notes", "--keep-times", check=True)
    assert sorted(fingerprint(project)) == ["new", "notes", "src", "src/deep", "src/deep/c.c"]
    assert (project / "notes").read_text() == "one\n"
    waldo("undo", "--keep-times", check=True)
    assert not differences(project, before)


def test_undoing_a_path_again_walks_back_through_its_versions(waldo, project):
    for word in ["two", "three"]:
        waldo.sh(f"echo {word} > notes; touch {word}", check=True)
    for text in ["two\n", "one\n"]:
        waldo("undo", "notes", check=True)
        assert (project / "notes").read_text() == text
    assert waldo("undo", "notes").returncode == 1
    for _ in range(2):
        waldo("undo", check=True)
    assert sorted(os.listdir(project)) == ["notes", "src"]


def test_a_dry_run_says_what_would_happen_and_does_none_of_it(waldo, project):
    waldo.sh("rm src/a.c; touch new", check=True)
    after = fingerprint(project)
    said = waldo("undo", "--dry-run", check=True).stdout
    assert "Would undo step 1" in said and "added   src/a.c" in said and "removed new" in said
    assert not differences(project, after)
    assert len(history(waldo)) == 1


def test_turns_and_sessions_are_undone_whole_and_the_model_is_told(waldo, project):
    first = waldo.play(call("shell", command="rm notes"), "done")
    after_first = fingerprint(project)
    steps = [call("write", path="one", content="1"), call("shell", command="rm -r src"), "done"]
    assert waldo.play(*steps, flags=["--continue"]).returncode == 0
    waldo("undo", "--turn", check=True)
    assert not differences(project, after_first)
    assert waldo.play("noted", flags=["--continue"]).returncode == 0
    stored = b"".join(path.read_bytes() for path in (waldo.dir / "brain").iterdir() if path.is_file())
    assert b"The user undid the file changes of" in stored
    waldo("redo", check=True)
    waldo.exec("touch", "mine", check=True)
    waldo("undo", "--session", first.session[:8], cwd="/", check=True)
    assert sorted(os.listdir(project)) == ["mine", "notes", "src"]


def test_a_file_that_is_named_like_a_session_is_sought_in_the_workspace(waldo, workspace):
    waldo.play(call("shell", command="touch cafe other"), "done")
    waldo("undo", "--session", "cafe", "--workspace", workspace, cwd="/", check=True)
    assert os.listdir(workspace) == ["other"]


def test_an_undo_is_audited(waldo, project):
    waldo.exec("rm", "notes", check=True)
    assert "undo" not in waldo("audit", "--json", check=True).stdout
    waldo("undo", check=True)
    assert '"undo"' in waldo("audit", "--json", check=True).stdout


def same_size_and_time(path):
    before = path.stat()
    path.write_text(path.read_text().upper())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("flags", [[], HOST_TIER], ids=["linux", "host"])
@pytest.mark.parametrize(
    ("script", "name", "later"),
    [
        ("echo two >> notes", "notes", lambda path: edit(path, "mine\n")),
        ("echo two >> notes", "notes", same_size_and_time),
        ("rm notes", "notes", lambda path: edit(path, "mine\n")),
        ("mkdir out", "out/mine", lambda path: edit(path, "mine\n")),
    ],
    ids=["edited", "disguised", "made-again", "added-inside"],
)
def test_later_work_stops_an_undo_and_force_saves_it_first(waldo, project, flags, script, name, later):
    before = fingerprint(project)
    waldo.sh(f"{script}; rm src/a.c", flags=flags, check=True)
    later(project / name)
    theirs = fingerprint(project)
    refused = waldo("undo", "--keep-times")
    assert refused.returncode == 1 and f"  {name}: " in refused.stderr
    assert not differences(project, theirs)
    waldo("undo", "--keep-times", "--force", check=True)
    assert not differences(project, before)
    waldo("redo", "--keep-times", check=True)
    assert not differences(project, theirs)
    waldo("undo", "--keep-times", "--skip-conflicts", check=True)
    assert (project / "src/a.c").exists() and fingerprint(project)[name] == theirs[name]
    assert waldo("history").stdout.count("[partly undone]") == 1


def test_a_later_step_is_a_conflict_only_on_the_same_file(waldo, project):
    for script in ["echo 2 >> notes", "rm src/a.c", "sed -i s/2/3/ notes"]:
        waldo.sh(script, check=True)
    report = json.loads(waldo("undo", "1", "--json").stdout)
    assert (report["applied"], [each["path"] for each in report["obstacles"]]) == (False, [str(project / "notes")])
    waldo("undo", "2", check=True)
    assert "undone already" in waldo("undo", "2").stderr
    waldo("undo", "1", "3", check=True)
    assert (project / "notes").read_text() == "one\n"


def test_a_file_that_was_only_touched_since_is_no_conflict(waldo, project):
    waldo.sh("echo two >> notes", check=True)
    os.utime(project / "notes", (1, 1))
    waldo("undo", check=True)
    assert (project / "notes").read_text() == "one\n"


@pytest.mark.parametrize("plant_link", ["rm -r src; ln -s ../outside src", "ln -sf ../../outside/a.c src/a.c"])
def test_restoring_follows_no_planted_link(waldo, project, home, plant_link):
    plant(home, {"outside/a.c": "not yours\n"})
    outside = fingerprint(home / "outside")
    waldo.sh("echo x >> src/a.c; rm src/b.c", check=True)
    waldo.sh(plant_link, check=True)
    assert (project / "src/a.c").read_text() == "not yours\n"
    assert waldo("undo", "1").returncode == 1
    waldo("undo", "1", "--force", check=True)
    assert [(project / name).read_text() for name in ["src/a.c", "src/b.c"]] == ["a\n", "b\n"]
    assert not differences(home / "outside", outside)


def test_restoring_writes_through_no_hard_link_that_took_a_files_place(waldo, project, home):
    plant(home, {"outside": "not yours\n"})
    waldo.sh("echo x >> notes", check=True)
    (project / "notes").unlink()
    os.link(home / "outside", project / "notes")
    waldo("undo", "--force", check=True)
    assert ((project / "notes").read_text(), (home / "outside").read_text()) == ("one\n", "not yours\n")


@pytest.mark.parametrize("aside", ["aside", "node_modules"])
@pytest.mark.parametrize("flag", ["--force", "--skip-conflicts"])
def test_undo_carries_no_later_file_into_a_guarded_folder(waldo, project, aside, flag):
    waldo.configure(rebuildable="node_modules")
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    waldo.exec("mv", ".git/hooks", aside, check=True)
    waldo.sh(f"echo evil > {aside}/pre-commit", check=True)
    assert "step 2" in waldo("undo", "1", flag).stderr
    assert not (project / ".git/hooks/pre-commit").exists()
    waldo("undo", "1", "2", "--force", check=True)
    assert (project / ".git/hooks").is_dir() and not (project / ".git/hooks/pre-commit").exists()


EXCHANGE = "import ctypes; assert not ctypes.CDLL(None).renameat2(-100, b'node_modules', -100, b'.git/hooks', 2)"


@pytest.mark.parametrize("bury", ["mv -T .git/hooks node_modules", f'python3 -c "{EXCHANGE}"'], ids=["move", "swap"])
def test_undo_carries_no_change_that_it_cannot_take_back_out_of_a_build_folder(waldo, project, bury):
    waldo.configure(rebuildable="node_modules")
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    hook = project / ".git/hooks/pre-commit"
    hook.write_text("mine\n")
    (project / "node_modules").mkdir()
    waldo.sh(bury, check=True)
    waldo.sh("sleep 0.05; echo evil > node_modules/pre-commit", check=True)
    waldo("history", "purge", "--rebuildable", check=True)
    done = waldo("undo", "1")
    assert not hook.exists()
    assert done.returncode == 1 and "changed since" in done.stderr
    waldo("undo", "1", "--force", check=True)
    assert hook.exists()


def test_undo_puts_no_hook_into_what_has_since_become_a_repository(waldo, project):
    waldo.sh("mkdir -p d/hooks && echo evil > d/hooks/pre-commit", check=True)
    waldo.exec("rm", "d/hooks/pre-commit", check=True)
    waldo.sh("mkdir d/objects d/refs && echo 'ref: refs/heads/main' > d/HEAD", check=True)
    assert waldo("undo", "2", "--force").returncode == 1
    assert not (project / "d/hooks/pre-commit").exists()
    waldo("undo", "3", check=True)
    waldo("undo", "2", check=True)
    assert (project / "d/hooks/pre-commit").exists()


def test_a_removed_hard_link_returns_as_one_unless_its_file_was_written_since(waldo, project):
    os.link(project / "notes", project / "src/twin")
    before = fingerprint(project)
    waldo.exec("rm", "notes", check=True)
    assert (project / "src/twin").stat().st_nlink == 1
    waldo("undo", check=True)
    assert not differences(project, before)
    waldo("redo", check=True)
    edit(project / "src/twin", "mine\n")
    assert "src/twin has changed since, and stays" in waldo("undo", check=True).stderr
    assert [(project / name).read_text() for name in ["notes", "src/twin"]] == ["one\n", "one\nmine\n"]


@pytest.mark.parametrize("gone", ["first", "src/deep/last"])
def test_a_forced_undo_and_its_redo_keep_hard_links_together(waldo, project, gone):
    os.link(project / "notes", project / gone)
    before = fingerprint(project)
    waldo.sh(f"rm {gone}; echo two > notes; ln notes new", check=True)
    (project / "notes").write_text("mine\n")
    mine = fingerprint(project)
    assert "separate file" not in waldo("undo", "--force", "--keep-times", check=True).stderr
    assert not differences(project, before)
    waldo("redo", "--keep-times", check=True)
    assert not differences(project, mine)


def test_a_redo_rejoins_a_hard_link_that_a_person_made_after_the_step(waldo, project):
    before = fingerprint(project)
    waldo.sh("ln notes new; rm notes", check=True)
    os.link(project / "new", project / "mine")
    after = fingerprint(project)
    waldo("undo", "--keep-times", check=True)
    assert fingerprint(project).keys() == before.keys() | {"mine"}
    waldo("redo", "--keep-times", check=True)
    assert not differences(project, after)


def test_a_read_only_folder_goes_back_though_it_must_wait_elsewhere(waldo, project):
    (project / "src/deep").chmod(0o555)
    before = fingerprint(project)
    waldo.sh("mv src/deep src/other && mv src lib", check=True)
    waldo("undo", "--keep-times", check=True)
    assert not differences(project, before)


def test_a_sparse_file_stays_sparse(waldo, workspace):
    with open(workspace / "disk", "wb") as disk:
        disk.seek(40 << 30)
        disk.write(b"end")
    waldo.exec("truncate", "-s", "0", "disk", check=True)
    waldo("undo", check=True)
    restored = (workspace / "disk").stat()
    assert restored.st_size == (40 << 30) + 3 and restored.st_blocks < 1000


@pytest.mark.parametrize("write", ["os.pwrite(f, b'%s', 0)", "view[:3] = b'%s'"], ids=["descriptor", "mapping"])
def test_each_input_to_an_interpreter_is_undone_though_the_file_stays_open(waldo, project, write):
    opening = "import os, mmap; f = os.open('notes', os.O_RDWR); view = mmap.mmap(f, 0)"
    codes = [opening, write % "two", "1 + 1", write % "six"]
    assert waldo.play(*[call("repl", language="python", code=code) for code in codes], "done").returncode == 0
    wait_for(lambda: all(step["ended"] for step in history(waldo)))
    assert len(history(waldo)) == 2
    for text in ["two\n", "one\n"]:
        waldo("undo", check=True)
        assert (project / "notes").read_text() == text


def test_a_running_step_is_passed_over_and_split_by_a_snapshot(waldo, project):
    job = paused_script(waldo, "echo early >> notes", "echo late >> notes")
    waldo.exec("rm", "src/a.c", check=True)
    assert "still running" in waldo("undo", "1").stderr
    assert "[running]" in waldo("history").stdout
    waldo("undo", check=True)
    waldo("snapshot", "middle", check=True)
    job.communicate("\n")
    waldo("undo", "--to", "middle", check=True)
    assert (project / "notes").read_text() == "one\nearly\n" and (project / "src/a.c").exists()


def test_a_file_that_another_command_changed_meanwhile_is_a_conflict(waldo, project):
    job = paused_script(waldo, "echo job >> notes", "touch last")
    waldo.sh("echo other >> notes", check=True)
    job.communicate("\n")
    refused = waldo("undo", "1")
    assert refused.returncode == 1 and "step 2 changed it too" in refused.stderr
    waldo("undo", "2", check=True)
    waldo("undo", "1", check=True)
    assert (project / "notes").read_text() == "one\n"


def test_a_scan_that_ends_leaves_a_copy_for_one_that_goes_on(waldo, project):
    job = paused_script(waldo, "true", "echo job > notes", HOST_TIER)
    waldo.sh("echo other >> notes", flags=HOST_TIER, check=True)
    job.communicate("\n")
    for text in ["one\nother\n", "one\n"]:
        waldo("undo", check=True)
        assert (project / "notes").read_text() == text


def test_a_snapshot_serves_a_workspace_that_had_no_journal_yet(waldo, project):
    waldo.exec("touch", "outer", check=True)
    waldo("snapshot", "mark", cwd=project / "src", check=True)
    waldo.exec("rm", "a.c", cwd=project / "src", check=True)
    waldo("undo", "--to", "mark", cwd=project / "src", check=True)
    assert (project / "src/a.c").exists()


def test_history_marks_what_undo_cannot_reach(waldo, project):
    waldo.exec("true", flags=["--allow-host", "localhost:9"], check=True)
    assert "[cannot be undone: network" in waldo("history", check=True).stdout


@pytest.mark.parametrize(
    ("args", "status", "says"),
    [
        (["undo", "7"], 1, "there is no step 7"),
        (["undo", "0"], 2, "steps count from 1"),
        (["undo", ""], 2, "empty operand"),
        (["undo", "1", "--turn"], 2, "only one of them"),
        (["undo", "--to", "never"], 1, "there is no snapshot never"),
        (["undo", "untouched"], 1, "nothing to undo at"),
        (["redo"], 1, "nothing to redo"),
        (["snapshot", "12"], 2, "not a number"),
        (["history", "9"], 1, "there is no step 9"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(waldo, project, args, status, says):
    waldo.exec("rm", "notes", check=True)
    done = waldo(*args)
    assert done.returncode == status and says in done.stderr
    assert not (project / "notes").exists()


def test_a_folder_that_a_person_renamed_is_a_conflict(waldo, project):
    waldo.sh("rm src/a.c", check=True)
    (project / "src").rename(project / "lib")
    refused = waldo("undo")
    assert refused.returncode == 1 and "src: this folder has been removed or replaced" in refused.stderr
    waldo("undo", "--force", check=True)
    assert (project / "src/a.c").read_text() == "a\n"


def test_a_build_folder_that_a_person_removed_stops_no_undo(waldo, project):
    plant(project, {"Cargo.toml": "", "target/debug/deps/x": "old"})
    waldo.sh("echo two >> notes; rm target/debug/deps/x; echo new > target/debug/deps/x", check=True)
    shutil.rmtree(project / "target")
    waldo("undo", check=True)
    assert (project / "notes").read_text() == "one\n" and not (project / "target").exists()


@pytest.mark.parametrize("script", ["rm notes", "echo x > new"])
def test_undo_waits_for_a_renamed_workspace_to_come_back(waldo, project, home, script):
    before = fingerprint(project)
    waldo.sh(script, check=True)
    project.rename(home / "renamed")
    refused = waldo("undo", "--workspace", project, cwd=home / "renamed")
    assert refused.returncode == 1 and f"{project} is no longer there" in refused.stderr
    (home / "renamed").rename(project)
    waldo("undo", check=True)
    assert not differences(project, before)


def test_history_lists_a_file_that_a_folder_replaced(waldo, project):
    waldo.sh("rm notes; mkdir notes; echo x > notes/new", check=True)
    files = [(file["kind"], os.path.relpath(file["path"], project)) for file in history(waldo)[0]["files"]]
    assert files == [("changed", "notes"), ("added", "notes/new")]


def test_a_file_that_moved_with_its_folder_has_that_in_its_history(waldo, project):
    waldo.sh("mv src lib", check=True)
    for name in ("src/a.c", "lib/a.c"):
        assert "moved   src -> lib/" in waldo("history", name).stdout
        assert "step 1 moved a folder above that path" in waldo("undo", name).stderr
    assert history(waldo, "notes") == []


def test_misuse_is_named_when_there_is_no_config_file(waldo, project):
    waldo.sh("rm notes", check=True)
    assert not (waldo.dir / "config.ini").exists()
    for args, cause in ((["undo", "1", "--turn"], "only one of them"), (["snapshot", "12"], "name")):
        done = waldo(*args)
        assert done.returncode == 2 and cause in done.stderr


def test_undo_says_how_to_name_a_snapshot_and_when_nothing_came_after(waldo, project):
    waldo("snapshot", "clean", check=True)
    assert "put --to before it" in waldo("undo", "clean").stderr
    assert waldo("undo", "--to", "clean", check=True).stdout == "Nothing to undo.\n"


def test_undo_of_a_path_that_the_named_step_did_not_change_fails(waldo, project):
    waldo.sh("rm notes", check=True)
    refused = waldo("undo", "1", "ntoes")
    assert refused.returncode == 1 and "nothing to undo at" in refused.stderr
    assert len(history(waldo)) == 1


def test_undo_of_an_edit_in_a_moved_folder_reports_no_move(waldo, project):
    waldo.sh("mv src lib; echo more >> lib/a.c", check=True)
    assert waldo("undo", "lib/a.c", check=True).stdout.endswith("\n  changed lib/a.c\n")
    assert (project / "lib/a.c").read_text() == "a\n"
