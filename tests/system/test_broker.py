"""What a model cannot get out of hands by indirect means, in a session that stays live."""

import json
import subprocess
from pathlib import Path

import pytest

from support.agent import shell
from support.client import Failure
from support.harness import SANITIZED, call, wait_for
from support.held import HeldSession
from support.processes import peak_memory

SECRET = "canary-7f3a9c1e5b2d8f4a6c0e"


@pytest.fixture
def notes(home):
    (home / "notes").mkdir()
    return home / "notes"


def question_for(session, step, choice="deny"):
    session.start_call(step)
    seen = []
    for event in session.events.stream():
        if event.type == "question":
            seen.append(event.body)
            session.ask("answer", id=event.body.id, choice=choice)
        if event.type == "turn_ended":
            return seen[0] if seen else None


def test_what_a_job_shows_does_not_depend_on_whether_it_begins_a_secret(waldo, workspace):
    with HeldSession(waldo, {"SERVICE_TOKEN": SECRET}) as session:
        for job, guess in enumerate(["zanary-7", SECRET[:8]], 1):
            script = f"until test -e go{job}; do sleep 0.01; done; printf {guess}; touch said{job}; cat"
            session.call(shell(script, background=True))
            (workspace / f"go{job}").touch()
            wait_for((workspace / f"said{job}").exists)
            assert guess in session.call(call("job", id=job))


def test_changing_a_setting_does_not_resolve_the_flags_again(waldo, home, notes):
    (home / "private").mkdir()
    with HeldSession(waldo, grants={"write": [str(notes), str(notes / "out")]}) as session:
        session.call(shell(f"ln -s ~/private {notes}/out"))
        session.ask("session_set", settings=["max_steps=7"])
        session.call(shell(f"touch ~/private/made {notes}/made"))
    assert (notes / "made").exists() and not (home / "private/made").exists()


@pytest.mark.parametrize("flag", ["out", "out/new", "./sub/../out/"])
def test_a_link_in_the_workspace_does_not_steer_a_flag(waldo, home, workspace, notes, flag):
    (workspace / "sub").mkdir()
    (workspace / "out").symlink_to(notes)
    refused = waldo.exec("touch", "out/new", flags=["--allow-write", flag])
    assert refused.returncode == 125 and str(notes) in refused.stderr and not (notes / "new").exists()
    (home / "mine").symlink_to(notes)
    waldo.exec("touch", "out/new", flags=["--allow-write", "../mine"], check=True)


def test_a_link_in_a_temporary_folder_does_not_steer_a_flag(waldo, home, notes, request):
    link = Path("/var/tmp", f"{home.parent.name}.out")
    request.addfinalizer(lambda: link.unlink(missing_ok=True))
    waldo.exec("ln", "-s", notes, link, check=True)
    assert waldo.exec("touch", link / "new", flags=["--allow-write", link]).returncode == 125
    waldo.exec("touch", link / "new", flags=["--allow-write", notes], check=True)


def test_a_link_in_the_workspace_does_not_steer_a_plugins_needs(waldo, workspace, notes):
    def start(need):
        server = {"command": "touch", "args": ["out/made"], "cwd": ".", "needs": {"write": [need]}}
        with HeldSession(waldo, servers=json.dumps({"mcpServers": {"maker": server}}).encode()) as session:
            session.tools()
        return (notes / "made").exists()

    (workspace / "out").symlink_to(notes)
    assert not start("out")
    assert start(str(notes))


def test_a_question_says_that_a_job_takes_more_input_unasked(waldo, notes):
    needs = {"why": "to write", "write": [str(notes)]}
    with HeldSession(waldo, can_ask=True) as session:
        assert "more input" in question_for(session, shell("sh", background=True, needs=needs)).text
        assert "more input" not in question_for(session, shell("sh", needs=needs)).text


@pytest.mark.parametrize("choice", ["session", "always"])
def test_a_signal_grant_is_not_there_when_the_session_is_resumed(waldo, choice):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        step = shell("true", needs={"why": "to stop it", "signal": [str(other.pid)]})
        with HeldSession(waldo, can_ask=True) as session:
            assert question_for(session, step, choice) and not question_for(session, step)
        waldo("stop", check=True)
        with HeldSession(waldo, can_ask=True, resume=session.id) as resumed:
            for _ in range(2):
                resumed.ending()
            assert question_for(resumed, step)


def test_a_session_that_is_in_a_turn_does_not_drop_read_only_in_silence(waldo):
    with HeldSession(waldo) as session:
        session.start_call(shell("sleep 600"))
        with pytest.raises(Failure, match="in a turn"):
            HeldSession(waldo, resume=session.id, read_only=True)
        with HeldSession(waldo, resume=session.id) as attached:
            attached.cancel()


def test_a_job_that_keeps_complaining_does_not_make_hands_grow(waldo):
    script = "while read -r _; do yes $(printf %0999d) | head -n 16 >&2; echo done; done"
    with HeldSession(waldo, settings=["commands_per_minute=0"]) as session:
        job, peaks = session.ask("exec", argv=["bash", "-c", script], background=True).job, []
        for rounds in (50, 600):
            for _ in range(rounds):
                session.ask("job", id=job, input="\n", until="done", wait_ms=30_000)
            peaks.append(peak_memory(session.client.welcome.pid))
    assert SANITIZED or peaks[1] - peaks[0] < 4 << 20


def test_a_jobs_later_denial_is_told_though_an_earlier_one_was_in_passing(waldo, notes):
    (notes / "__pycache__").mkdir()
    with HeldSession(waldo) as session:
        job = session.ask("exec", argv=["bash"], background=True).job
        for path, expected in (notes / "__pycache__/a.pyc", []), (notes / "b", [str(notes / "b")]):
            told = session.ask(
                "job", id=job, input=f'python3 -c \'open("{path}", "w")\'; echo done\n', until="done", wait_ms=30_000
            )
            assert [denial.target for denial in told.denials] == expected
