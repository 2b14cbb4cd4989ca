"""Undo beside other writers: a program with a database open, a person with an editor, and waldo's own sessions."""

import contextlib
import json
import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.harness import call, wait_for
from support.trees import contents_of, differences, fingerprint, history, paused_script, plant

HOST_TIER = ["--sandbox", "host", "--allow-unconfined"]
FLAGS = [[], ["--force"], ["--skip-conflicts"], ["--force", "--skip-conflicts"]]
GIT = "git -c user.name=t -c user.email=t@example.org"
LINES = "".join(f"line {n}\n" for n in range(20))


def sql(statement, then=""):
    code = f'import os, sqlite3; db = sqlite3.connect("app.db", isolation_level=None); db.execute("{statement}"){then}'
    return f"python3 -c '{code}'"


def open_database(folder):
    db = sqlite3.connect(folder / "app.db", isolation_level=None)
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("CREATE TABLE IF NOT EXISTS t (n)")
    return db


def rows(folder):
    with contextlib.closing(sqlite3.connect(folder / "app.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return db.execute("SELECT count(*) FROM t").fetchone()[0]


def this_process():
    with open("/proc/self/comm") as name:
        return f"{name.read().strip()} (pid {os.getpid()})"


@pytest.mark.parametrize("still_open", [True, False], ids=["open", "closed-since"])
def test_rows_that_a_program_commits_during_a_step_survive_every_flag(waldo, workspace, still_open):
    db = open_database(workspace)
    job = paused_script(waldo, sql("SELECT * FROM t"), "echo x > note")
    for n in range(20):
        db.execute("INSERT INTO t VALUES (?)", (n,))
    job.communicate("\n")
    if not still_open:
        db.close()
    for flags in FLAGS:
        done = waldo("undo", "1", *flags)
        assert "app.db" in done.stderr and this_process() in done.stderr
        assert (done.returncode == 0) == (flags == ["--skip-conflicts"])
        assert rows(workspace) == 20
    assert not (workspace / "note").exists()


@pytest.mark.parametrize("flags", [[], HOST_TIER], ids=["linux", "host"])
def test_a_database_that_nobody_else_has_open_is_undone(waldo, workspace, flags):
    open_database(workspace).close()
    for ending in ["", "; os._exit(0)"]:
        waldo.sh(sql("INSERT INTO t VALUES (1)", ending), flags=flags, check=True)
        assert (workspace / "app.db-wal").exists() == bool(ending)
        waldo("undo", check=True)
        assert os.listdir(workspace) == ["app.db"] and rows(workspace) == 0


def test_to_name_one_file_of_a_database_is_to_name_them_all(waldo, workspace):
    open_database(workspace).close()
    waldo.sh(sql("INSERT INTO t VALUES (1)", "; os._exit(0)") + "; touch other", check=True)
    waldo("undo", "app.db-wal", check=True)
    assert sorted(os.listdir(workspace)) == ["app.db", "other"]


@pytest.mark.parametrize("flags", FLAGS, ids=" ".join)
def test_an_old_database_is_never_put_under_a_later_side_file(waldo, workspace, flags):
    open_database(workspace).close()
    waldo.sh(sql("CREATE TABLE u AS SELECT 1") + "; touch other", check=True)
    subprocess.run(sql("INSERT INTO t VALUES (1)", "; os._exit(0)"), shell=True, cwd=workspace, check=True)
    before = contents_of(workspace)
    assert "app.db-wal" in waldo("undo", *flags).stderr
    assert contents_of(workspace) | {"other": b""} == before and rows(workspace) == 1


def test_a_side_file_that_is_gone_takes_the_database_with_it(waldo, workspace):
    open_database(workspace).close()
    waldo.sh(sql("INSERT INTO t VALUES (1)", "; os._exit(0)"), check=True)
    assert rows(workspace) == 1 and os.listdir(workspace) == ["app.db"]
    refused = waldo("undo")
    assert refused.returncode == 1 and "app.db: " in refused.stderr
    waldo("undo", "--force", check=True)
    assert rows(workspace) == 0


@pytest.mark.parametrize("flags", [[], HOST_TIER], ids=["linux", "host"])
@pytest.mark.parametrize("script", ["echo step >> log", "echo step > new; mv new log"])
def test_a_file_is_not_rolled_back_while_a_program_has_it_open(waldo, workspace, script, flags):
    plant(workspace, {"log": "first\n"})
    waldo.sh(script, flags=flags, check=True)
    with open(workspace / "log", "a"):
        for more in FLAGS:
            refused = waldo("undo", *more)
            assert refused.returncode == 1 and f"log: {this_process()} has it open" in refused.stderr
        assert not history(waldo)[0]["undone"] and len(history(waldo)) == 1
    with open(workspace / "log"):
        waldo("undo", check=True)
    assert (workspace / "log").read_text() == "first\n"


def test_a_program_that_had_the_file_open_is_named_after_it_has_ended(waldo, workspace):
    holding = "f = open('log', 'a'); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", holding], cwd=workspace, stdin=-1, stdout=-1) as program:
        program.stdout.readline()
        waldo.sh("echo step >> log", check=True)
        program.communicate(b"\n")
    refused = waldo("undo")
    assert refused.returncode == 1 and f"(pid {program.pid}) had it open for writing while step 1" in refused.stderr


def save_in_place(path, text):
    path.write_text(text)


def save_by_renaming(path, text):
    path.with_name("saving").write_text(text)
    path.with_name("saving").rename(path)


def save_with_backup(path, text):
    path.rename(path.with_name("backup"))
    path.write_text(text)
    path.with_name("backup").unlink()


@pytest.mark.parametrize("save", [None, save_in_place, save_by_renaming, save_with_backup])
@pytest.mark.parametrize(
    ("first", "then"),
    [
        ("echo step >> f", "true"),
        ("exec 3>> f; echo step >&3", "true"),
        ("sed -i s/5/five/ f", "sed -i s/6/six/ f"),
        ("echo step >> f 2>> f", "echo more >> f"),
        ("cp f $TMPDIR; echo step >> $TMPDIR/f; mv $TMPDIR/f .; mkdir d; mv f d", "mv d/f ."),
    ],
)
def test_what_a_person_saves_while_a_step_runs_is_not_undone(waldo, workspace, first, then, save):
    plant(workspace, {"f": LINES})
    job = paused_script(waldo, first, then)
    (path,) = workspace.rglob("f")
    if save:
        save(path, "mine\n" + path.read_text())
    job.communicate("\n")
    left = (workspace / "f").read_text()
    assert ("something else wrote to" in waldo("diff", check=True).stderr) == bool(save)
    done = waldo("undo")
    assert (workspace / "f").read_text() == (left if save else LINES)
    assert ("f: another program wrote to it while step 1 ran" in done.stderr) == bool(save) == bool(done.returncode)


@pytest.mark.parametrize(
    ("script", "save"),
    [
        ("mkdir $TMPDIR/d; echo step > $TMPDIR/d/new; mv $TMPDIR/d .", save_in_place),
        ("echo step > draft; ln draft new; rm draft", save_in_place),
        ("ln f new", save_by_renaming),
        ("ln -s f new", save_by_renaming),
        ("flock new true", save_in_place),
    ],
)
@pytest.mark.parametrize("person", [False, True])
def test_a_save_is_seen_however_the_step_made_the_name(waldo, workspace, script, save, person):
    plant(workspace, {"f": LINES})
    job = paused_script(waldo, script, "true")
    (path,) = workspace.rglob("new")
    if person:
        save(path, "mine\n")
    job.communicate("\n")
    assert ("new: another program wrote to it" in waldo("undo").stderr) == person
    assert path.read_text() == "mine\n" if person else os.listdir(workspace) == ["f"]


@pytest.mark.parametrize(
    "script",
    [
        "mkdir $TMPDIR/d; exec 3> $TMPDIR/d/a; mv $TMPDIR/d .; echo step >> d/a; exec 3>&-",
        "echo step > a; mv a node_modules; echo more >> node_modules/a; mv node_modules/a .",
        "echo step > a; ln a node_modules; echo more >> node_modules/a",
        "ln -s a b; mv b c; ln -sf d c; ln c e; rm c",
    ],
)
def test_a_steps_own_work_is_not_taken_for_another_programs(waldo, workspace, script):
    plant(workspace, {"package.json": "{}", "node_modules/dep": ""})
    waldo.sh(script, check=True)
    waldo("undo", check=True)
    assert sorted(path.name for path in workspace.rglob("*")) == ["dep", "node_modules", "package.json"]


def test_a_persons_build_does_not_stop_the_undo_of_an_edit_and_a_first_build(waldo, workspace):
    plant(workspace, {"Cargo.toml": "", "main.rs": "old\n"})
    as_cargo_does = "mkdir targetXYZ; touch targetXYZ/lock; mv targetXYZ target; mkdir target/debug"
    waldo.sh(f"echo new > main.rs; {as_cargo_does}", check=True)
    plant(workspace, {"target/debug/checked": "mine"})
    waldo("undo", check=True)
    assert contents_of(workspace) == {"Cargo.toml": b"", "main.rs": b"old\n", "target/debug/checked": b"mine"}


@pytest.mark.parametrize("then", ["echo two > f", "rm f"])
def test_a_persons_save_that_the_step_then_destroys_is_kept_in_the_journal(waldo, workspace, then):
    job = paused_script(waldo, "echo one > f", then)
    (workspace / "f").write_text("mine\n")
    job.communicate("\n")
    assert waldo("undo").returncode == 1
    assert b"mine\n" in [path.read_bytes() for path in waldo.dir.glob("journals/*/steps/1.kept/*")]


def test_a_jobs_own_open_file_is_no_conflict_from_one_input_to_the_next(waldo, workspace):
    codes = ["f = open('log', 'a', buffering=1); f.write('1\\n')", "f.write('2\\n')", "f.write('3\\n'); f.close()"]
    assert waldo.play(*[call("repl", language="python", code=code) for code in codes], "done").returncode == 0
    wait_for(lambda: all(step["ended"] for step in history(waldo)))
    for left in ["1\n2\n", "1\n"]:
        waldo("undo", check=True)
        assert (workspace / "log").read_text() == left


@pytest.mark.parametrize("person", [False, True])
def test_thirty_sessions_that_append_to_one_file_are_undone_together(waldo, workspace, person):
    waldo.configure(commands_per_minute=0)
    plant(workspace, {"log": "first\n"})
    waldo("snapshot", "start", check=True)
    steps = [call("shell", command=f"echo {n} >> log") for n in range(20)]
    scripts = [waldo.script(*steps, "done") for _ in range(30)]
    with ThreadPoolExecutor(30) as pool:
        runs = [pool.submit(waldo, "run", "go", env=script, check=True) for script in scripts]
        wait_for(lambda: (workspace / "log").stat().st_size > 500)
        if person:
            with open(workspace / "log", "a") as log:
                log.write("mine\n")
        assert all(run.result() for run in runs)
    assert len((workspace / "log").read_text().split()) == 601 + person
    done = waldo("undo", "--to", "start")
    if person:
        assert "mine\n" in (workspace / "log").read_text()
    else:
        assert done.returncode == 0 and (workspace / "log").read_text() == "first\n", done.stderr


def test_a_step_that_shared_a_file_with_another_is_not_undone_alone(waldo, workspace):
    plant(workspace, {"log": ""})
    first = paused_script(waldo, "exec 3>> log", "echo first >&3")
    second = paused_script(waldo, "exec 3>> log", "echo second >&3")
    first.communicate("\n")
    second.communicate("\n")
    for step, other in ("12", "21"):
        assert f"step {other} changed it too" in waldo("undo", step).stderr
    waldo("undo", "1", "2", check=True)
    assert (workspace / "log").read_text() == ""


def test_a_steps_write_is_its_own_though_another_step_moved_a_hard_link_to_the_file(waldo, workspace):
    plant(workspace, {"f": "f\n"})
    os.link(workspace / "f", workspace / "twin")
    before = fingerprint(workspace)
    command = paused_script(waldo, "exec 3>> f", "echo more >&3; exec 3>&-; echo written; read")
    waldo.sh("mv twin moved", check=True)
    command.stdin.write("\n")
    command.stdin.flush()
    assert command.stdout.readline() == "written\n"
    waldo.sh("chmod 600 f", check=True)
    command.communicate("\n")
    waldo("undo", "1", "2", "3", "--keep-times", check=True)
    assert not differences(workspace, before)


def test_what_a_step_only_opened_is_not_its_to_take_back(waldo, workspace):
    plant(workspace, {"data": b"\0old"})
    waldo.sh(": <> data; touch new", check=True)
    (workspace / "data").write_bytes(b"\0mine")
    waldo("undo", "--force", check=True)
    assert contents_of(workspace) == {"data": b"\0mine"}


@pytest.mark.parametrize("later", ["true", "git branch keep", f"{GIT} commit -q --allow-empty -m mine"])
@pytest.mark.parametrize("flags", [[], ["--skip-conflicts"]], ids=["plain", "skip"])
def test_undo_leaves_a_repository_sound(waldo, workspace, later, flags):
    def person(script):
        return subprocess.run(script, shell=True, cwd=workspace, check=True, capture_output=True, text=True).stdout

    person(f"git init -q && echo 1 > f && git add f && {GIT} commit -qm first")
    before = contents_of(workspace)
    waldo.sh(f"echo 2 > f && {GIT} commit -qam step", check=True)
    person(later)
    report = json.loads(waldo("undo", "--json", *flags).stdout)
    person("git fsck --strict && git log --all --stat")
    assert person("git log --format=%s").split() == (["mine", "step", "first"] if "commit" in later else ["first"])
    assert bool(report["conflicts"]) == ("commit" in later)
    assert (contents_of(workspace) == before) == (later == "true")


@pytest.mark.parametrize(("seconds", "undone"), [(0, True), (60, False)])
def test_a_scan_does_not_take_a_late_change_for_the_commands_own(waldo, workspace, seconds, undone):
    plant(workspace, {"f": "old\n"})
    job = paused_script(waldo, "true", "true", HOST_TIER)
    (marker,) = waldo.dir.glob("journals/*/baseline/open/*")
    os.utime(marker, (marker.stat().st_mtime - seconds,) * 2)
    plant(workspace, {"f": "mine\n", "new": "mine\n"})
    job.communicate("\n")
    assert ("may be yours" in waldo("undo").stderr) != undone
    assert contents_of(workspace) == ({"f": b"old\n"} if undone else {"f": b"mine\n", "new": b"mine\n"})


def test_what_was_skipped_can_be_undone_once_it_is_free(waldo, workspace):
    plant(workspace, {"log": "first\n", "f": LINES})
    waldo.sh("echo step >> log; sed -i s/5/five/ f", check=True)
    plant(workspace, {"f": "mine\n" + (workspace / "f").read_text()})
    with open(workspace / "log", "a"):
        assert "Undid part of step 1" in waldo("undo", "--skip-conflicts", check=True).stdout
    assert "[partly undone]" in waldo("history").stdout
    waldo("undo", "1", check=True)
    assert contents_of(workspace) == {"log": b"first\n", "f": b"mine\n" + LINES.encode()}
    assert "partly" not in waldo("history").stdout and "undone already" in waldo("undo", "1").stderr
