"""waldo send, jobs and sessions rewind, and run's --image and --shell."""

import base64
import json
import os
import re
import shlex

import pytest

from support.harness import call, wait_for
from support.model import PNG, Model
from support.web import serving

WAIT = call("shell", command="touch begun; until [ -e go ]; do sleep 0.05; done")


@pytest.fixture
def session(waldo):
    """It has two prompts, each of which made a file."""
    first = waldo.play(call("shell", command="echo 1 >one"), "Made one.", prompt="make one")
    waldo.play(call("shell", command="echo 2 >two"), "Made two.", prompt="make two", flags=["--continue"])
    return first.session


def prompts_of(waldo, session):
    exported = waldo("sessions", "export", session, check=True).stdout
    return [prompt for prompt in ("make one", "make two") if prompt in exported.partition('"messages"')[2]]


def test_send_steers_a_running_task_and_fails_without_one(waldo, workspace):
    with Model(WAIT, "done") as model:
        session = waldo("run", "--detach", "go", env=model.env(), check=True).stdout.strip()
        wait_for((workspace / "begun").exists)
        waldo("send", session[:6], "use", "tabs", input="not this", cwd="/", check=True)
        waldo("send", session, input="\ufeffand be brief", check=True)
        assert waldo("send", session, input=" \n").returncode == waldo("send", "", "x").returncode == 2
        (workspace / "go").touch()
        events = map(json.loads, waldo("attach", session, "--json", check=True).stdout.splitlines())
    assert [event["text"] for event in events if event["type"] == "steered"] == ["use tabs", "and be brief"]
    assert "use tabs" in model.requests[1].text and "and be brief" in model.requests[1].text
    late = waldo("send", session, "more")
    assert late.returncode == 1 and "no task is running" in late.stderr


def test_jobs_are_listed_shown_and_stopped(waldo, workspace):
    job = call("shell", command="seq 100000; printf '\\033]0;title\\007end\\n'; sleep 600", background=True)
    session = waldo("run", "--detach", "go", env=waldo.script(job, WAIT, "done"), check=True).stdout.strip()
    wait_for((workspace / "begun").exists)
    number, state, *command = waldo("jobs", session, check=True).stdout.splitlines()[1].split()
    assert state == "running" and "seq" in command
    whole = "".join(f"{n}\n" for n in range(1, 100001)) + "end\n"
    wait_for(lambda: waldo("jobs", session, number, check=True).stdout == whole)
    assert waldo("jobs", "stop", session, "first").returncode == 2
    assert waldo("jobs", "stop", session, 999).returncode == 1
    waldo("jobs", "stop", session, number, check=True)
    wait_for(lambda: not json.loads(waldo("jobs", session, "--json").stdout)["jobs"][0]["running"])


def test_a_rewind_works_from_any_folder_and_says_how_to_get_all_back(waldo, workspace, session):
    rehearsed = waldo("sessions", "rewind", session, "--dry-run", check=True).stdout
    assert rehearsed.startswith("Would rewind") and "`" not in rehearsed and len(os.listdir(workspace)) == 2
    told = waldo("sessions", "rewind", session[:6], cwd="/", check=True).stdout
    assert 'before "make two"' in told and "removed two" in told
    assert os.listdir(workspace) == ["one"] and prompts_of(waldo, session) == ["make one"]
    resume, redo = map(shlex.split, re.findall("`waldo (.*?)`", told))
    assert prompts_of(waldo, resume[-1]) == ["make one", "make two"]
    waldo(*redo, cwd="/", check=True)
    assert (workspace / "two").read_text() == "2\n"


@pytest.mark.parametrize(
    ("flags", "files", "prompts"),
    [
        (["--turns", 2], [], []),
        (["--files-only"], ["one"], ["make one", "make two"]),
        (["--conversation-only"], ["one", "two"], ["make one"]),
    ],
)
def test_a_rewind_takes_back_what_its_flags_say(waldo, workspace, session, flags, files, prompts):
    result = json.loads(waldo("sessions", "rewind", session, "--json", *flags, check=True).stdout)
    assert sorted(os.listdir(workspace)) == files and prompts_of(waldo, session) == prompts
    assert len(result["files"]["files"]) == 2 - len(files) and ("branch" in result) == (len(prompts) < 2)


@pytest.mark.parametrize(("flag", "left"), [("--force", []), ("--skip-conflicts", ["two"])])
def test_later_work_stops_a_rewind_until_a_flag_says_what_to_do(waldo, workspace, session, flag, left):
    (workspace / "two").write_text("my own work\n")
    refused = waldo("sessions", "rewind", session, "--turns", 2)
    assert (refused.returncode, refused.stdout) == (1, "") and flag in refused.stderr
    assert len(os.listdir(workspace)) == len(prompts_of(waldo, session)) == 2
    waldo("sessions", "rewind", session, "--turns", 2, flag, check=True)
    assert os.listdir(workspace) == left and not prompts_of(waldo, session)


def test_a_step_whose_log_is_lost_stops_a_rewind_until_it_is_forced(waldo, session):
    next(waldo.dir.glob("journals/*/steps/2.log")).unlink()
    refused = waldo("sessions", "rewind", session)
    assert refused.returncode == 1 and "--force" in refused.stderr and len(prompts_of(waldo, session)) == 2
    waldo("sessions", "rewind", session, "--force")
    assert prompts_of(waldo, session) == ["make one"]


def test_the_model_is_told_if_a_rewind_left_a_change_in_place(waldo, workspace, session):
    (workspace / "two").write_text("my own work\n")
    waldo("sessions", "rewind", session, "--skip-conflicts", check=True)
    with Model("ok") as model:
        model.run(waldo, flags=["--resume", session])
    assert "files keep the changes" in model.requests[0].text


def test_a_rewind_that_cannot_be_made_says_why(waldo, workspace, session):
    for arguments, status, words in [
        ([session, "--turns", 3], 1, "has 2"),
        ([session, "--turns", 0], 2, "from 1"),
        ([session, "--files-only", "--conversation-only"], 2, "not both"),
        ([""], 2, "empty"),
        (["zz"], 1, "zz"),
    ]:
        done = waldo("sessions", "rewind", *arguments)
        assert done.returncode == status and words in done.stderr, done.stderr
    waldo("run", "--continue", "--detach", "wait", env=waldo.script(WAIT, "done"), check=True)
    busy = waldo("sessions", "rewind", session)
    assert busy.returncode == 1 and "in a turn" in busy.stderr and (workspace / "two").exists()


def test_a_rewind_names_the_jobs_that_it_stopped(waldo):
    with serving(waldo, call("shell", command="sleep 600", background=True)) as server:
        server.finish(session := server.start())
        assert re.search(r"Stopped job \d+ \(sleep 600\)", waldo("sessions", "rewind", session, check=True).stdout)
        assert not server.get(f"sessions/{session}/jobs")["jobs"][0]["running"]


def test_attach_tells_of_a_rewind(waldo, session):
    waldo("sessions", "rewind", session, check=True)
    shown = waldo("attach", session, check=True)
    assert shown.stdout == "Made one.\n" and 'rewound to here, before "make two"' in shown.stderr
    assert waldo("attach", re.search("`waldo attach (.*?)`", shown.stderr)[1]).stdout == "Made two.\n"
    assert json.loads(waldo("attach", session, "--json").stdout.splitlines()[-1])["type"] == "turn_ended"
    waldo("sessions", "rewind", session, check=True)
    shown = waldo("attach", session, check=True)
    assert shown.stdout == "" and 'rewound to its start, before "make one"' in shown.stderr
    assert json.loads(waldo("attach", session, "--json", check=True).stdout)["type"] == "rewound"


def test_run_shows_the_model_images_and_refuses_what_is_none(waldo, workspace):
    (workspace / "a.png").write_bytes(PNG)
    (workspace / "text.png").write_text("text")
    (workspace / "large.png").write_bytes(PNG + bytes(4 << 20))
    with Model(then="ok") as model:
        for names, words in [
            (["gone.png"], "gone.png"),
            (["text.png"], "not a PNG"),
            (["large.png"], "3.75 MiB"),
            (["a.png"] * 9, "up to 8"),
        ]:
            refused = model.run(waldo, flags=[f"--image={name}" for name in names])
            assert refused.returncode == 1 and words in refused.stderr and not model.requests
        assert model.run(waldo, flags=["--image", "a.png"] * 2).of("turn_started")[0]["images"] == 2
        session = waldo("run", "--detach", "--image", "a.png", env=model.env(), check=True).stdout.strip()
        waldo("attach", session, check=True)
    assert [request.text.count(base64.b64encode(PNG).decode()) for request in model.requests] == [2, 1]


def test_run_shell_has_the_commands_outcome_and_a_later_turn_sees_it(waldo, workspace):
    assert waldo("run", "--shell", "echo fine", input="touch piped", check=True).stdout == "fine\n"
    assert not (workspace / "piped").exists()
    assert waldo("run", "--shell", input="touch piped").returncode == 2
    assert waldo("run", "--shell", "echo $((6 * 7)) | tee made; exit 3").returncode == 1
    assert waldo("attach").returncode == 1
    with Model("ok") as model:
        assert model.run(waldo, flags=["--continue"]).returncode == 0
    [result] = (message["content"] for message in model.requests[0].json["messages"] if message["role"] == "tool")
    assert "42" in result and "exit code 3" in result
    waldo("undo", check=True)
    assert not (workspace / "made").exists()
