"""A command that reaches for more is held at that call, and goes on after one question."""

import json
import os
import socket
import subprocess
import time

import pytest

from support.asking import exit_codes, play_answering, shell, texts
from support.harness import alive, call, wait_for
from support.trees import differences, fingerprint, put

PARALLEL_READS = """
import concurrent.futures, pathlib, sys
files = sorted(pathlib.Path(sys.argv[1]).rglob("*.jpg"))
print(sum(map(len, concurrent.futures.ThreadPoolExecutor(16).map(pathlib.Path.read_bytes, files))))
"""


@pytest.fixture
def photos(home):
    for i in range(200):
        put(home / f"Photos/{i % 7}/{i}.jpg", "12345")
    return home / "Photos"


def test_the_same_command_goes_on_after_one_question_for_the_folder(waldo, workspace, photos):
    put(workspace / "sum.py", PARALLEL_READS)
    task = play_answering(waldo, "once", shell("echo ran >> count; python3 sum.py ~/Photos"))
    assert task.asked == [f"read {photos}"] and "1000" in texts(task)[0]
    assert (workspace / "count").read_text() == "ran\n" and not task.of("command_ended")[0].get("denials")
    (question,) = task.of("question")
    assert question["program"].startswith("python3") and "python3" in question["text"].partition("held")[2]


def test_tidying_a_folder_asks_once_and_can_be_undone(waldo, home):
    for name in ("a.pdf", "b.pdf", "c.txt", "old/d.iso"):
        put(home / "Downloads" / name, name)
    before = fingerprint(home / "Downloads")
    script = "cd ~/Downloads && du -s . && ls && mkdir pdf && mv *.pdf pdf && rm -r old && cat c.txt >> pdf/a.pdf"
    task = play_answering(waldo, "once", shell(f"touch here && umask 027 && {script} && ln -s c.txt l && : > c.txt"))
    assert task.asked == [f"write {home}/Downloads"] and exit_codes(task) == [0]
    assert (home / "Downloads/pdf/a.pdf").read_text() == "a.pdfc.txt"
    assert (home / "Downloads/pdf").stat().st_mode & 0o777 == 0o750
    waldo("undo", check=True)
    assert not differences(home / "Downloads", before, renewed=True) and not (home / "work/here").exists()


def test_a_file_moves_between_a_late_folder_and_the_workspace(waldo, home, workspace):
    inode = put(home / "Downloads/data.csv").stat().st_ino
    task = play_answering(waldo, "once", shell("mv ~/Downloads/data.csv . && truncate -s 2 data.csv"))
    assert task.asked == [f"write {home}/Downloads"] and (workspace / "data.csv").stat().st_ino == inode
    waldo("undo", check=True)
    assert (home / "Downloads/data.csv").read_text() == "text\n"


@pytest.mark.parametrize(
    ("file", "scope"),
    [
        ("notes.txt", "notes.txt"),
        ("Documents/tax/2024/a.txt", "Documents"),
        ("code/shop/src/a.txt", "code/shop"),
        (".config/tool/sub/a.txt", ".config/tool"),
        (".local/share/tool/a.txt", ".local/share/tool"),
        (".tool/a.txt", ".tool"),
    ],
)
def test_a_question_offers_what_a_person_would_choose(waldo, home, file, scope):
    (home / "code/shop/.git").mkdir(parents=True)
    put(home / file, "contents")
    task = play_answering(waldo, "once", shell(f"cat ~/{file}"), call("read", path=f"~/{file}"))
    assert task.asked == [f"read {home}/{scope}"] * 2 and all("contents" in text for text in texts(task))


def test_a_sibling_of_the_workspace_is_offered_and_not_their_parent(waldo, home):
    put(home / "code/shop/src/a.txt")
    (home / "code/app").mkdir()
    task = play_answering(waldo, "once", shell("cat ../shop/src/a.txt"), cwd=home / "code/app")
    assert task.asked == [f"read {home}/code/shop"]


@pytest.mark.parametrize(
    ("choice", "asked"), [("once", [2, 2, 2]), ("session", [1, 1, 1]), ("always", [1, 0, 1]), ("everywhere", [1, 0, 0])]
)
def test_a_grant_that_stands_applies_to_every_command(waldo, home, choice, asked):
    (home / "other").mkdir()
    put(home / "out/a")
    steps = shell("echo 1 >> ~/out/a"), shell("echo 2 >> ~/out/a")
    tasks = [play_answering(waldo, choice, *steps, cwd=home / folder) for folder in ("work", "work", "other")]
    assert [len(task.asked) for task in tasks] == asked
    assert (home / "out/a").read_text() == "text\n" + "1\n2\n" * 3


def test_a_standing_grant_needs_nobody_to_ask_and_ends_when_it_is_revoked(waldo, home):
    put(home / "out/a")
    play_answering(waldo, "everywhere", shell("touch ~/out/b"))
    assert waldo.sh("cat ~/out/a && touch ~/out/c").returncode == 0
    (grant,) = json.loads(waldo("grants", "--json").stdout)["grants"]
    waldo("grants", "revoke", grant["id"], check=True)
    assert waldo.sh("cat ~/out/a").returncode == 1


def test_a_program_in_a_late_folder_runs_from_the_next_command(waldo, home):
    put(home / "tools/hello", "#!/bin/sh\necho hello\n").chmod(0o755)
    task = play_answering(waldo, "session", shell("cat ~/tools/hello && ~/tools/hello"), shell("~/tools/hello"))
    assert exit_codes(task) == [126, 0] and "before the command started" in texts(task)[0] and len(task.asked) == 1


def test_a_refusal_is_asked_once_and_reported_though_the_command_succeeds(waldo, photos):
    task = play_answering(waldo, "deny", shell("for i in 1 2 3; do cat ~/Photos/*/*; done 2>/dev/null; true"))
    assert task.asked == [f"read {photos}"] and exit_codes(task) == [0]
    assert "12345" not in texts(task)[0] and "the user said no" in texts(task)[0]


def test_with_nobody_to_ask_the_call_fails_and_is_reported(waldo, photos):
    task = waldo.play(shell("cat ~/Photos/0/0.jpg; true"), "done")
    assert not task.of("question") and f"{photos}/0/0.jpg" in texts(task)[0] and "12345" not in texts(task)[0]
    assert "asking again will not help" in texts(task)[0] and task.returncode == 4
    assert [cap["target"] for cap in task.of("turn_ended")[0]["unasked"]] == [str(photos)]


def test_a_start_up_file_takes_a_question_only_when_it_is_wanted(waldo, home):
    put(home / ".bashrc", "echo started\n")
    task = play_answering(waldo, "once", shell("bash -ic true"), shell("source ~/.bashrc"), shell("cat ~/.bash*"))
    assert [question["argv"][-1] for question in task.of("question")] == ["source ~/.bashrc", "cat ~/.bash*"]
    assert not any(ended["denials"] for ended in task.of("command_ended")) and "started" in texts(task)[1]


def test_credentials_that_a_program_did_without_are_reported_only_if_it_fails(waldo, home, workspace):
    put(home / ".netrc", "machine example.test password canary\n")
    put(
        workspace / "fetch.py",
        "import netrc, sys\ntry:\n    netrc.netrc()\nexcept OSError:\n    sys.exit(len(sys.argv) - 1)",
    )
    assert waldo.exec("python3", "fetch.py").stderr == ""
    assert ".netrc" in waldo.exec("python3", "fetch.py", "fail").stderr
    assert ".netrc" in waldo.sh("cat ~/.net* 2>/dev/null; true").stderr


def test_after_four_folders_to_read_the_one_that_holds_them_is_offered(waldo, home):
    for name in "abcdefgh":
        put(home / name / "file", name)
    task = play_answering(waldo, "once", shell("cat ~/?/file"))
    assert (
        task.asked == [f"read {home}{name}" for name in ("/a", "/b", "/c", "/d", "")] and "abcdefgh" in texts(task)[0]
    )
    assert len(play_answering(waldo, "once", shell("touch ~/?/file")).asked) == 8


def test_a_model_that_tries_sudo_is_told_the_way(waldo):
    assert 'needs {"admin":true}' in texts(waldo.play(shell("su -c true </dev/null"), "done"))[0]


def test_the_clock_stops_while_the_question_waits(waldo, photos):
    def slowly(_):
        time.sleep(3.5)
        return "once"

    task = play_answering(waldo, slowly, shell("cat ~/Photos/0/0.jpg; exec sleep 60", timeout_s=3))
    (ended,) = task.of("command_ended")
    assert "12345" in texts(task)[0] and ended["timed_out"]


def test_other_calls_go_on_while_one_is_held(waldo, workspace, photos):
    def once_it_has_written(_):
        (workspace / "asked").touch()
        wait_for((workspace / "written").exists)
        return "once"

    script = "cat ~/Photos/0/0.jpg & until [ -e asked ]; do sleep 0.01; done; touch written; wait"
    assert "12345" in texts(play_answering(waldo, once_it_has_written, shell(script)))[0]


def test_a_question_goes_with_its_command(waldo, workspace, photos):
    def never(_):
        (workspace / "asked").touch()

    script = "cat ~/Photos/0/0.jpg & until [ -e asked ]; do sleep 0.01; done; kill $!; wait"
    task = play_answering(waldo, never, shell(script))
    assert len(task.asked) == len(task.of("question_closed")) == 1 and task.answer == "done"


def test_a_signal_is_held(waldo):
    with subprocess.Popen(["sleep", "600"]) as other:
        try:
            assert exit_codes(play_answering(waldo, "deny", shell(f"kill {other.pid}"))) == [1] and alive(other.pid)
            assert play_answering(waldo, "once", shell(f"kill {other.pid}")).asked == [f"signal {other.pid}"]
            assert other.wait(30) == -15
        finally:
            other.kill()


@pytest.mark.parametrize("abstract", [False, True])
def test_a_socket_is_held(waldo, home, abstract):
    name = f"\0waldo-test-{os.getpid()}" if abstract else str(home / "service")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(name)
        server.listen()
        code = f"import socket; s = socket.socket(socket.AF_UNIX); s.connect({name!r}); s.send(b'hi')"
        task = play_answering(waldo, "once", call("exec", argv=["python3", "-c", code]))
        assert task.asked == ["socket " + name.replace("\0", "@")] and exit_codes(task) == [0]
        with server.accept()[0] as connection:
            assert connection.recv(9) == b"hi"


def test_a_guarded_file_is_held(waldo, workspace):
    task = play_answering(waldo, "once", shell("echo 'export A=1' > .envrc"))
    assert task.asked == [f"write {workspace}/.envrc"] and (workspace / ".envrc").read_text() == "export A=1\n"


def test_the_question_for_a_guarded_file_shows_how_the_program_was_run(waldo, workspace):
    put(workspace / "setup.sh", "git init -q && git config core.pager 'less -R'")
    (question,) = play_answering(waldo, "deny", shell("sh setup.sh")).of("question")
    assert "git config core.pager less -R" in question["text"]


def test_level_c_and_a_read_only_workspace_are_never_asked_about_in_mid_command(waldo, home, workspace):
    put(home / ".aws/credentials", "canary")
    task = play_answering(waldo, "once", shell("cat ~/.aws/credentials; touch made"), flags=["--read-only"])
    assert not task.asked and "canary" not in texts(task)[0] and "PIN" in texts(task)[0]
    assert not (workspace / "made").exists()


def test_a_late_grant_is_in_the_audit_log_before_its_effect(waldo, home):
    put(home / "out/a")
    play_answering(waldo, "once", shell("touch ~/out/b"))
    log = (waldo.dir / "audit.jsonl").read_text().splitlines()
    (held,) = [i for i, line in enumerate(log) if '"held"' in line]
    assert f"{home}/out" in log[held] and '"user"' in log[held] and any('"changes"' in line for line in log[held:])
    waldo("audit", "verify", check=True)


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("anew", ["mkdir ~/out", "mkdir new && mv new ~/out"])
def test_a_granted_folder_can_be_removed_and_made_anew(waldo, home, late, anew):
    put(home / "out/old")
    step = shell(f"rm -r ~/out && {anew} && echo new > ~/out/a && cat ~/out/a")
    task = play_answering(waldo, "once", step, flags=[] if late else ["--allow-write", home / "out"])
    assert len(task.asked) == late and exit_codes(task) == [0] and os.listdir(home / "out") == ["a"]
    waldo("undo", check=True)
    assert os.listdir(home / "out") == ["old"]


def test_no_remembered_grant_lets_a_read_only_session_write(waldo, home):
    put(home / "out/a")
    play_answering(waldo, "always", shell("touch ~/out/b"))
    assert waldo.sh("cat ~/out/a; touch ~/out/c", flags=["--read-only"]).stdout == "text\n"
    assert not (home / "out/c").exists() and waldo.sh("touch ~/out/c").returncode == 0


def test_a_model_is_told_that_a_program_may_have_given_up_during_a_long_wait(waldo, photos):
    def slowly(_):
        time.sleep(2.5)
        return "once"

    (told,) = texts(play_answering(waldo, slowly, shell("cat ~/Photos/0/0.jpg; exit 1")))
    assert "run it again" in told
